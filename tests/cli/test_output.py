import gzip
import os
from pathlib import Path

import polars as pl
import pytest

from fastspectral.cli.destination import whole_file
from fastspectral.cli.output import result_frame, write_result

NAMES = ["=1+1", "@me", "+x", "-y", "-5", "plain"]


def test_csv_holds_no_formula_and_parquet_keeps_names_exact():
    frame = result_frame(pl.Series("=title", NAMES), pl.Series([0] * 6))
    write_result(frame, "out.csv")
    write_result(frame, "out.parquet")
    firsts = [line.split(",")[0] for line in Path("out.csv").read_text().splitlines()]
    assert firsts == ["'=title", "'=1+1", "'@me", "'+x", "'-y", "-5", "plain"]
    assert pl.read_parquet("out.parquet")["=title"].to_list() == NAMES


def test_the_extension_chooses_tabs_and_compression():
    write_result(result_frame(pl.Series("cluster", ["a"]), pl.Series([0])), "out.TSV.gz")
    assert gzip.decompress(Path("out.TSV.gz").read_bytes()) == b"input_cluster\tcluster\na\t0\n"


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else():
    def interrupted():
        with whole_file("out.csv") as stream:
            stream.write(b"new")
            raise KeyboardInterrupt

    Path("out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert os.listdir() == ["out.csv"]
    assert Path("out.csv").read_text() == "old"


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("flag", ["-o", "--plot"])
def test_the_input_is_never_overwritten(run, moons_file, link, flag):
    before = Path(moons_file).read_bytes()
    link(moons_file, "other.png")
    for name in (moons_file, "other.png"):
        assert "would change the input" in run("points", moons_file, flag, name).err
    assert Path(moons_file).read_bytes() == before


@pytest.mark.parametrize(
    "arguments",
    [["-o", "no/out.csv"], ["-o", "."], ["--plot", "a.txt"], ["--plot=a.png", "-oa.png"]],
)
def test_a_bad_destination_is_refused_before_the_file_is_read(run, moons_file, arguments):
    result = run("points", moons_file, *arguments)
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert os.listdir() == [moons_file]
