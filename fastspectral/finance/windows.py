"""Which rows a date may see. All the rest of the package gets those rows and no others."""

import datetime
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from fastspectral import _validation as check
from fastspectral.finance.tables import listed


def rows_until(dates: pd.Index, as_of: Any) -> int:
    """How many of the ascending `dates` are at or before `as_of`. A day includes all its hours."""
    if as_of is None:
        return len(dates)
    if type(as_of) is datetime.date:
        as_of = as_of.isoformat()
    try:
        if pd.isna(as_of) or isinstance(as_of, Number) != (dates.dtype.kind in "iuf"):
            raise TypeError(as_of)
        return int(dates.slice_locs(end=as_of)[1])
    except (TypeError, ValueError, KeyError) as error:
        raise ValueError(
            f"{as_of!r} cannot be compared with dates such as {dates[0]!r}. "
            "Give as_of and the tables the same kind of date and time zone."
        ) from error


def window_of(returns: pd.DataFrame, as_of: Any, window: Any) -> pd.DataFrame:
    """The last `window` rows, or span of time, up to and including `as_of`."""
    dates = returns.index
    stop = rows_until(dates, as_of)
    if not stop:
        raise ValueError(f"as_of={as_of!r} is before the first date, {listed(dates[:1])}.")
    if window is None:
        return returns.iloc[:stop]
    if isinstance(window, Number):
        return returns.iloc[max(stop - check.integer("window", window, 3), 0) : stop]
    return returns.iloc[dates.searchsorted(dates[stop - 1] - _span(window, dates), "right") : stop]


def schedule(dates: pd.Index, window: Any, step: Any) -> pd.Index:
    """The end of the first full window, and every step after it.

    A calendar step gives calendar dates: only later data can tell that a trading day was the
    last of its month.
    """
    if window is None:
        first = 0
    elif isinstance(window, Number):
        first = check.integer("window", window, 3) - 1
    else:
        first = dates.searchsorted(dates[0] + _span(window, dates))
    if first >= len(dates):
        raise ValueError(f"window={window!r} is longer than the {len(dates):,} dates of returns.")
    if isinstance(step, Number):
        return dates[first :: check.integer("step", step)]
    _need_calendar(dates, "step")
    try:
        ends = pd.date_range(dates[first], dates[-1], freq=to_offset(step), name=dates.name)
        if step is None or to_offset(step).n < 1:
            raise ValueError(step)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"step must be a number of rows or a pandas frequency such as 'ME', got {step!r}."
        ) from error
    return pd.DatetimeIndex(ends, freq=None)


def _span(window: Any, dates: pd.Index) -> Any:
    _need_calendar(dates, "window")
    try:
        span = window if isinstance(window, pd.DateOffset) else pd.Timedelta(window)
        if str(window).isdigit() or not np.all(dates[0] + span > dates[0]):
            raise ValueError(window)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "window must be a number of rows, or a span of time such as '365D' or "
            f"pandas.DateOffset(years=1); got {window!r}."
        ) from error
    return span


def _need_calendar(dates: pd.Index, name: str) -> None:
    if not isinstance(dates, pd.DatetimeIndex):
        raise ValueError(f"{name} must be a number of rows, since returns has no DatetimeIndex.")
