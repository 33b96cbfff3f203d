"""A table of named columns from text or Parquet, and the user's ways to refer to them.

Columns are separate series, since a Polars query would read a name such as `*` as a pattern.
"""

import io
import re
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from fastspectral.cli.cells import kind_of
from fastspectral.cli.layout import Layout, find_layout, is_comment, records
from fastspectral.cli.messages import InputError, counted, listed, log, quoted
from fastspectral.cli.source import Source, intact, text_of

_UNEVEN_SPACE = r"\t|  | \n|\n "


class Table(NamedTuple):
    names: list[str]
    columns: list[pl.Series]
    places: pl.Series  # each row's line in the text, or its row in the Parquet file, from 1
    headers: list[list[str]]  # every row that describes the columns; none in a headerless file
    separator: str | None = None  # None for Parquet

    def place(self, row: int) -> str:
        return f"{'Line' if self.separator else 'Row'} {self.places[row]}"

    def label(self, column: int) -> str:
        return quoted(self.names[column]) if self.names[column] else str(column + 1)

    def labels(self, columns: Sequence[int]) -> str:
        return listed([self.label(column) for column in columns])

    def cell(self, row: int, column: int) -> str:
        return f"{self.place(row)}, column {self.label(column)}"

    def rows(self, kept: pl.Series) -> "Table":
        if kept.all():
            return self
        columns = [column.filter(kept) for column in self.columns]
        return self._replace(columns=columns, places=self.places.filter(kept))

    def find(self, reference: str, option: str) -> int:
        """The column of that name, in any case if need be, or of that number."""
        for spelled in (str, str.casefold):
            found = [i for i, name in enumerate(self.names) if spelled(name) == spelled(reference)]
            if len(found) == 1:
                return found[0]
            if found:
                numbers = " or ".join(str(i + 1) for i in found)
                raise InputError(f"{option}: {quoted(reference)} is repeated. Say {numbers}.")
        if reference.isdecimal() and 1 <= int(reference) <= len(self.names):
            return int(reference) - 1
        raise InputError(
            f"{option}: there is no column {quoted(reference)}. Choose from "
            f"{self.labels(range(len(self.names)))}."
        )

    def find_all(self, references: str | None, option: str) -> list[int]:
        """The columns in a list such as `width,"a, b",4-9`."""
        found: list[int] = []
        for reference in map(str.strip, next(records([references or ""], ","), [])):
            span = re.fullmatch(r"(\d+)-(\d+)", reference)
            if span and reference not in self.names:
                first, last = sorted(self.find(end, option) for end in span.groups())
                found += range(first, last + 1)
            else:
                found.append(self.find(reference, option))
        return list(dict.fromkeys(found))


def read_table(
    source: Source, options: Namespace, edges: bool = False, prepare: Callable[[str], str] = str
) -> Table:
    """Text stays text here: what a column holds is for the caller to ask."""
    if source.kind == "parquet":
        with intact("Parquet"):
            return from_frame(pl.read_parquet(source.data))
    text = prepare(text_of(source, options.encoding))
    if options.lines != slice(0, None):
        text = "\n".join(text.split("\n")[options.lines])
    layout = find_layout(text, options, edges)
    first = options.lines.start + layout.start + 1
    body, comments = _without_comments(text.split("\n", layout.start)[-1], layout)
    if skipped := layout.skipped + comments:
        log.info("skipped %s of titles or comments", counted(skipped, "line"))
    frame, places = _parsed(body, layout, first)
    frame = frame.select(pl.all().str.strip_chars().replace("", None))
    table = Table(
        layout.names or [""] * layout.width,
        frame.get_columns(),
        places,
        layout.headers,
        layout.separator,
    )
    return table.rows(frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series())


def from_frame(frame: pl.DataFrame, first: int = 1) -> Table:
    if frame.is_empty():
        raise InputError("It has no rows of data.")
    places = pl.int_range(first, first + frame.height, eager=True)
    return Table(frame.columns, frame.get_columns(), places, [frame.columns])


def is_empty(column: pl.Series) -> bool:
    return column.null_count() == len(column)


def looks_like_dates(cells: pl.Series) -> bool:
    if cells.dtype.is_temporal():
        return True
    return cells.dtype == pl.String and any(kind_of(c) == "date" for c in cells.drop_nulls()[:5])


def _without_comments(body: str, layout: Layout) -> tuple[str, int]:
    """Comments become empty lines, so that the others keep their numbers."""
    if not any(mark in body for mark in "#%`"):
        return body, 0
    comments = quotes = seen = 0

    def blanked(match: re.Match[str]) -> str:
        nonlocal comments, quotes, seen
        quotes, seen = quotes + body.count('"', seen, match.start()), match.start()
        if quotes % 2 or not is_comment(match[1], layout.separator, layout.fields):
            return match[0]  # inside a quoted cell of several lines, or a row
        comments, seen = comments + 1, match.end()
        return "\n"

    return re.sub(r"\n( *[#%`].*)", blanked, body), comments


def _parsed(body: str, layout: Layout, first: int) -> tuple[pl.DataFrame, pl.Series]:
    """The cells as text, and the line on which each row starts."""
    separator = layout.separator
    body = body.strip(" ") if separator == " " else body
    if separator == " " and (whole := pl.Series([body])).str.contains(_UNEVEN_SPACE).item():
        spaced = whole.str.replace_all(r"[ \t]{2,}|\t", " ")
        body = spaced.str.replace_all(r" \n ?|\n ", "\n").str.strip_chars(" ").item()
    names = [f"c{i}" for i in range(layout.width)]
    quotes = '"' in body
    # Polars is the fast reader, but it knows no space before a quote and names no line in errors.
    if not quotes or separator == " " or f'{separator} "' not in body:
        try:
            text = f"{separator.join(names)}\n{body}".encode()
            frame = pl.read_csv(text, separator=separator, infer_schema=False)
        except pl.exceptions.ComputeError:
            pass
        else:
            places = pl.int_range(first, first + frame.height, eager=True)
            if quotes:
                breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
                places += frame.select(breaks.cum_sum().shift(fill_value=0)).to_series()
            return frame, places
    return _parsed_by_line(body, layout, first, names)


def _parsed_by_line(
    body: str, layout: Layout, first: int, names: list[str]
) -> tuple[pl.DataFrame, pl.Series]:
    reader = records(io.StringIO(body + "\n\n"), layout.separator)
    rows, places = [], [first]
    for cells in reader:
        if any(cell.strip() for cell in cells[layout.width :]):
            raise InputError(
                f"Line {places[-1]} has {len(cells)} fields, but the table has {layout.width}. Put "
                f"values that contain {layout.separator!r} in quotes, or pass --separator."
            )
        rows.append((cells + [""] * layout.width)[: layout.width])
        places.append(first + reader.line_num)
    if cells:  # the empty line that was appended has gone into a cell
        raise InputError(f"Line {places[-2]} opens a quote that is never closed. Close it.")
    frame = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
    return frame, pl.Series(places[:-1])
