"""Each page's Python blocks run in order, in one namespace and an empty folder."""

from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from matplotlib import pyplot

DOCS = Path(__file__).parent


def examples(page):
    """The page's Python blocks, padded so that a traceback gives the page's line numbers."""
    return [
        "\n" * (token.map[0] + 1) + token.content
        for token in MarkdownIt().parse(page.read_text(encoding="utf-8"))
        if token.type == "fence" and token.info == "python"
    ]


PAGES = [page for page in [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))] if examples(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    namespace = {"__name__": "__main__"}
    for source in examples(page):
        exec(compile(source, page, "exec"), namespace)
    pyplot.close("all")
