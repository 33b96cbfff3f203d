import io
from types import SimpleNamespace

import polars as pl
import pytest

from fastspectral.cli import main
from fastspectral.cli.arguments import parser


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes, and give a command's options for that file."""

    def save(command, content, *arguments):
        (tmp_path / "input").write_bytes(content.encode() if isinstance(content, str) else content)
        return parser().parse_args([command, "input", *arguments])

    return save


@pytest.fixture
def run(capfd):
    """Run the command in this process. `table` is its standard output, read as CSV."""

    def call(*arguments):
        status = main([*map(str, arguments)])
        out, err = capfd.readouterr()
        table = pl.read_csv(io.StringIO(out)) if ",cluster" in out.partition("\n")[0] else None
        return SimpleNamespace(status=status, out=out, err=err, table=table)

    return call


@pytest.fixture
def moons_file(moons):
    X, _ = moons
    names = [f"p{i}" for i in range(len(X))]
    pl.DataFrame({"name": names, "x": X[:, 0], "y": X[:, 1]}).write_csv("moons.csv")
    return "moons.csv"
