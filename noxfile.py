"""The project's checks and benchmarks. `nox -l` lists them, and plain `nox` runs those of CI."""

import argparse
import re
import shutil
from itertools import chain
from pathlib import Path

import nox

nox.needs_version = ">=2025.10.14"
nox.options.sessions = ["tests", "lint", "types", "docs"]
nox.options.default_venv_backend = "uv|virtualenv"
nox.options.download_python = "never"
nox.options.reuse_existing_virtualenvs = True
nox.options.error_on_missing_interpreters = True

ROOT = Path(__file__).parent.resolve()
PROJECT = nox.project.load_toml(ROOT / "pyproject.toml")
OLDEST_PYTHON, NEWER_PYTHON = "3.11", "3.13"
# Benchmarks for which higher is better. asv itself takes every rise for a loss.
SCORES = re.compile(r"\.track_(\w+_)?(ari|auc|recall|accuracy|kept)(_|\b)")
# Ratios that count as a regression. Times and memory are noisy; seeded scores are not.
COST_FACTOR, SCORE_FACTOR = 1.25, 1.02


def group(name: str) -> tuple[str, ...]:
    return nox.project.dependency_groups(PROJECT, name)


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests. Arguments go to pytest."""
    session.install("-e", ".[all]", *group("test"))
    session.run("pytest", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """Check style and formatting, in the tests too."""
    session.install(*group("lint"))
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")


@nox.session
def types(session: nox.Session) -> None:
    """Check the source's type annotations."""
    session.install("-e", ".[all]", *group("types"))
    session.run("mypy")


@nox.session
def docs(session: nox.Session) -> None:
    """Run the examples of the manual and the README, and build the manual into site/."""
    session.install("-e", ".[all]", *group("docs"))
    session.run("pytest", "docs/test_examples.py", *session.posargs)
    session.run("sphinx-build", "--fail-on-warning", "--fresh-env", "--quiet", "docs", "site")


@nox.session
def figures(session: nox.Session) -> None:
    """Draw the manual's pictures again."""
    session.install("-e", ".[plot]")
    session.run("python", "docs/make_figures.py")


@nox.session(reuse_venv=False)
def wheel(session: nox.Session) -> None:
    """Build the wheel, install it, and test it where the source cannot be imported."""
    folder = Path(session.create_tmp()).resolve()
    session.install("build")
    session.run("python", "-m", "build", "--outdir", folder / "dist")
    [built] = folder.glob("dist/*.whl")
    session.install(f"{built}[all]", *group("test"))
    shutil.copytree(ROOT / "tests", folder / "tests", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", folder)
    with session.chdir(folder):
        session.run("pytest", *session.posargs, env={"PYTHONPATH": None})


@nox.session(python=NEWER_PYTHON, reuse_venv=False)
def newest(session: nox.Session) -> None:
    """Run the tests against the newest scikit-learn, under a newer Python."""
    session.install("--upgrade", "scikit-learn", "-e", ".[all]", *group("test"))
    session.run("python", "-c", "import sklearn; print('scikit-learn', sklearn.__version__)")
    session.run("pytest", *session.posargs)


@nox.session(python=OLDEST_PYTHON, reuse_venv=False)
def oldest(session: nox.Session) -> None:
    """Run the tests against the oldest version of each dependency that pyproject.toml allows."""
    extras = PROJECT["project"]["optional-dependencies"].values()
    declared = [*PROJECT["project"]["dependencies"], *chain(*extras)]
    pins = [bound.replace(">=", "==") for bound in declared if ">=" in bound]
    session.install("-e", ".[all]", *pins, *group("test"))
    session.run("pytest", *session.posargs)


@nox.session
def peers(session: nox.Session) -> None:
    """Print the manual's tables of time, memory and accuracy. Try `-- --help`."""
    session.install("-e", ".[all]", *group("peers"))
    if "dask-ml" in session.posargs:
        session.install("dask-ml")
    session.run("python", "-m", "benchmarks", *session.posargs)


@nox.session
def stress(session: nox.Session) -> None:
    """Check thousands of eigensolves, and fail on a silent miss. Try `-- --seed 7`."""
    session.install("-e", ".", "networkx", "pillow")
    session.run("python", "-m", "benchmarks.stress", *session.posargs)


@nox.session
def asv(session: nox.Session) -> None:
    """Benchmark the last commit. Arguments go to `asv run`, as in `-- --bench Neighbors`."""
    install_asv(session)
    session.run("asv", "run", "--show-stderr", "HEAD^!", *session.posargs)


@nox.session
def compare(session: nox.Session) -> None:
    """Benchmark two commits, and fail on a regression: `-- [BASE [HEAD]] [--bench REGEX]`."""
    parser = argparse.ArgumentParser(prog="nox -s compare --")
    parser.add_argument("base", nargs="?", default="HEAD~1")
    parser.add_argument("head", nargs="?", default="HEAD")
    parser.add_argument("--bench", "-b", default=".", metavar="REGEX")
    arguments = parser.parse_args(session.posargs)
    install_asv(session)
    run = "asv", "run", "--show-stderr", "--record-samples", "--bench", arguments.bench
    # Status 2 is a failed benchmark, as that of a new feature is on the older commit.
    session.run(*run, f"{arguments.base}^!", success_codes=[0, 2])
    session.run(*run, f"{arguments.head}^!")

    def changes(mark: str, factor: float) -> list[str]:
        table = session.run(
            "asv", "compare", f"--factor={factor}", arguments.base, arguments.head, silent=True
        )
        rows = [row for row in str(table).splitlines() if row.startswith(f"| {mark} ")]
        return [row for row in rows if re.search(arguments.bench, row.split("|")[-2].strip())]

    session.run("asv", "compare", f"--factor={COST_FACTOR}", arguments.base, arguments.head)
    worse = [row for row in changes("+", COST_FACTOR) if not SCORES.search(row)]
    worse += [row for row in changes("-", SCORE_FACTOR) if SCORES.search(row)]
    if worse:
        session.error("\n".join(["these benchmarks got worse:", *worse]))


def install_asv(session: nox.Session) -> None:
    session.install(*group("asv"))
    session.run("asv", "machine", "--yes", silent=True)
