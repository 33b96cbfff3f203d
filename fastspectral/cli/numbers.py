"""A table's columns as numbers, however the text spells them."""

import re
from functools import cached_property

import numpy as np
import polars as pl

from fastspectral.cli.cells import CURRENCIES, MISSING, SPACES, kind_of
from fastspectral.cli.messages import InputError, log, quoted
from fastspectral.cli.table import Table

# More cells settle the decimal mark and a column's kind more surely; fewer are quicker.
_SAMPLE_ROWS = 200
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # the decimal mark, and the one for thousands
_EITHER_WAY = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


class Numbers:
    """Reads one table's columns, all with the same decimal mark."""

    def __init__(self, table: Table, decimal: str | None) -> None:
        self._table, self._stated = table, decimal
        self._read: dict[int, pl.Series] = {}

    def is_numeric(self, column: int) -> bool:
        """Whether numbers are at least half of what is there; the rest are then mistakes."""
        values = self._table.columns[column]
        if values.dtype != pl.String:
            return values.dtype.is_numeric() or values.dtype == pl.Boolean
        sample = _sample(values)
        if len(sample) and not sample.cast(pl.Float64, strict=False).has_nulls():
            return True
        kinds = [kind_of(cell) for cell in sample]
        return kinds.count("number") >= max(1, (len(kinds) - kinds.count("missing")) / 2)

    def is_vector(self, column: int) -> bool:
        """Whether each cell is a list of numbers, such as an embedding."""
        values = self._table.columns[column]
        if isinstance(values.dtype, pl.List | pl.Array):
            return values.dtype.inner.is_numeric()
        first = values.drop_nulls().first()
        return isinstance(first, str) and bool(re.fullmatch(r"\[[-+\deE., \n]*\d[.\s]*\]", first))

    def values(self, column: int) -> pl.Series:
        """The column as floats, with null for what is missing. Anything else is an error."""
        if column not in self._read:
            self._read[column] = self._converted(column).fill_nan(None)
        return self._read[column]

    def vectors(self, column: int) -> np.ndarray:
        """A column of lists as the rows of an array, with NaN for what is missing."""
        table, lists = self._table, self._table.columns[column]
        if lists.dtype == pl.String:
            lists = lists.str.extract_all(r"[^\s,\[\]]+").cast(pl.List(pl.Float64), strict=False)
        if isinstance(lists.dtype, pl.List):
            lengths = lists.list.len()
            usual = next(iter(lengths.drop_nulls()[:1]), 0) or 1
            if len(odd := (lengths != usual).arg_true()):
                raise InputError(
                    f"{table.cell(odd[0], column)} has {lengths[odd[0]]} numbers, but the first "
                    f"row has {usual}. Give every row the same length."
                )
            lists = lists.list.to_array(usual)
        assert isinstance(lists.dtype, pl.Array)
        return lists.cast(pl.Array(_float_for(lists.dtype.inner), lists.dtype.size)).to_numpy()

    def _converted(self, column: int) -> pl.Series:
        cells = self._table.columns[column]
        if cells.dtype != pl.String:
            if not self.is_numeric(column):
                label = self._table.label(column)
                raise InputError(f"Column {label} holds {cells.dtype}, not numbers. Leave it out.")
            return cells.cast(_float_for(cells.dtype))
        if self._decimal == "point":
            values = cells.cast(pl.Float64, strict=False)
        else:
            plain = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
            values = plain.cast(pl.Float64, strict=False)
        if values.null_count() == cells.null_count():
            return values
        rest = (values.is_null() & cells.is_not_null()).arg_true()
        odd = cells.gather(rest)
        read = _formatted(odd, *_MARKS[self._decimal])
        if len(wrong := rest.filter(read.is_null() & ~odd.str.to_lowercase().is_in(MISSING))):
            marked = bool(re.fullmatch(r"[-\d.,]+", cells[wrong[0]]))
            raise InputError(
                f"{self._table.cell(wrong[0], column)}: {quoted(cells[wrong[0]])} is not a number"
                f"{f' with a decimal {self._decimal}' * marked}. "
                "Correct it, or leave it out with --ignore or --lines."
            )
        return values.scatter(rest, read)

    @cached_property
    def _decimal(self) -> str:
        if self._stated:
            return self._stated
        table, votes, unsure = self._table, {"point": 0, "comma": 0}, None
        for column, values in enumerate(table.columns):
            if values.dtype != pl.String or not self.is_numeric(column):
                continue
            for cell in _sample(values):
                if _EITHER_WAY.fullmatch(cell):
                    # Only where semicolons hint at Europe can 1.234 mean more than a thousand.
                    if "," in cell or table.separator == ";":
                        unsure = unsure or (column, cell)
                elif (marks := re.findall("[.,]", cell)) and kind_of(cell) == "number":
                    repeated = marks.count(marks[-1]) > 1
                    votes["point" if (marks[-1] == ".") != repeated else "comma"] += 1
            if sum(votes.values()) > _SAMPLE_ROWS:
                break
        if unsure and not any(votes.values()):
            column, cell = unsure
            raise InputError(
                f"{table.cell(table.columns[column].index_of(cell) or 0, column)}: {quoted(cell)} "
                "could have a decimal mark or one for thousands. Pass --decimal point or "
                "--decimal comma."
            )
        return max(votes, key=votes.__getitem__)


def without_summary(table: Table, decimal: str | None) -> Table:
    """Drop a last row of totals or means. It must add up, since Total is a company too."""
    last = [column[-1] for column in table.columns]
    if len(table.places) < 3 or not any(isinstance(c, str) and _SUMMARY.fullmatch(c) for c in last):
        return table
    above = table.rows(table.places != table.places[-1])
    numbers = Numbers(above, decimal)
    for column, cell in enumerate(last):
        if cell is not None and kind_of(str(cell)) == "number" and numbers.is_numeric(column):
            values = Numbers(table, decimal).values(column).to_numpy()
            summaries = np.nansum(values[:-1]), np.nanmean(values[:-1])
            if np.isclose(summaries, values[-1], rtol=1e-3).any():
                log.info("skipped the summary in %s", table.place(-1).lower())
                return above
    return table


def _float_for(dtype: object) -> type[pl.DataType]:
    return pl.Float32 if dtype == pl.Float32 else pl.Float64


def _sample(cells: pl.Series) -> pl.Series:
    present = cells.drop_nulls()
    return present.gather_every(len(present) // _SAMPLE_ROWS + 1)


def _formatted(cells: pl.Series, decimal: str, thousands: str) -> pl.Series:
    """Numbers as spreadsheets show them, such as `($1,234.50)` and `1 234,5 %`; else null."""
    groups = f"[{thousands}'{SPACES}]"
    cells = cells.str.replace_all(rf"[{SPACES}]?[{CURRENCIES}][{SPACES}]?", "")
    cells = cells.str.replace("−", "-").str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}")
    percent = cells.str.ends_with("%")
    cells = cells.str.strip_suffix("%").str.strip_chars()
    valid = cells.str.contains(rf"^[-+]?(\d*|[1-9]\d{{0,2}}({groups}\d{{3}})+)([{decimal}]\d*)?$")
    plain = cells.str.replace_all(groups, "").str.replace(",", ".", literal=True)
    values = plain.cast(pl.Float64, strict=False) / (1 + 99 * percent.cast(pl.Float64))
    return values.set(~valid, None)
