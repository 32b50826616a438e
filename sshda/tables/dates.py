"""Dates, times and durations as days. A date counts them from the start of 1970, in UTC if it has a zone."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sshda.tables.cells import matches

DAY_FIRST, MONTH_FIRST = "day first", "month first"
YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.].*"  # the dates that depend on that order

_SECONDS = 86_400
_TICKS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_TIME = (
    r"(?P<hour>\d+):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
)
_YEAR, _SHORT_YEAR, _MONTH, _DAY = r"(?P<year>\d{4})", r"(?P<year>\d\d)", r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
_EITHER = [
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
    rf"{_DAY}(?:st|nd|rd|th|\.)?[- ](?P<month>{_NAME})\.?,?[- ](?P<year>\d{{4}}|\d\d)",
    rf"(?P<month>{_NAME})\.? {_DAY}(?:st|nd|rd|th)?,? {_YEAR}",
]
_LAYOUTS = {
    order: [*_EITHER, rf"{first}[-/.]{second}[-/.]{_YEAR}", rf"{first}[-/]{second}[-/]{_SHORT_YEAR}"]
    for order, first, second in [(DAY_FIRST, _DAY, _MONTH), (MONTH_FIRST, _MONTH, _DAY)]
}


def days(column: Any) -> NDArray[np.float64]:
    """A column of one of Arrow's temporal types."""
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"))
    ticks = column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64()).cast(pa.float64(), safe=False)
    return ticks.to_numpy(zero_copy_only=False) / _TICKS[column.type.unit] / _SECONDS


def read_dates(texts: pa.Array, order: str) -> NDArray[np.float64]:
    """The date, the time of day, or both, in each text; or NaN. `order` tells how to read 01/02/2024."""
    with suppress(pa.ArrowInvalid):
        return days(texts.cast(pa.timestamp("us")))
    values = np.full(len(texts), np.nan)
    texts = pc.utf8_lower(texts)
    for layout in [*(rf"{date}(?:(?:t|,? +){_TIME})?" for date in _LAYOUTS[order]), _TIME]:
        rest = np.flatnonzero(np.isnan(values))
        rest = rest[matches(texts.take(rest), layout)]
        if len(rest):
            found = pc.extract_regex(texts.take(rest), f"^{layout}$")
            values[rest] = (_seconds(found) + (0 if layout is _TIME else _SECONDS * _day(found))) / _SECONDS
    return values


def _day(found: pa.StructArray) -> NDArray[np.float64]:
    """NaN where the calendar has no such day."""
    year, day = _field(found, "year"), _field(found, "day")
    year = np.where(year < 69, year + 2000, np.where(year < 100, year + 1900, year))  # as POSIX reads two digits
    named = pc.index_in(pc.utf8_slice_codeunits(found.field("month"), 0, 3), pa.array(_MONTHS))
    month = _field(found, "month") if named.null_count else named.to_numpy() + 1
    months = (12 * (year - 1970) + month - 1).astype(np.int64).astype("datetime64[M]")
    start, end = (each.astype("datetime64[D]").astype(np.int64) for each in (months, months + np.timedelta64(1, "M")))
    return np.where((month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start), start + day - 1, np.nan)


def _seconds(found: pa.StructArray) -> NDArray[np.float64]:
    hour, half = _field(found, "hour"), found.field("half")
    hour = np.where(matches(half, ""), hour, hour % 12 + 12 * matches(half, "pm"))
    zone = 60 * _field(found, "zone_hour") + _field(found, "zone_minute")
    minutes = 60 * hour + _field(found, "minute") - np.where(matches(found.field("sign"), "-"), -zone, zone)
    return 60 * minutes + _field(found, "second")


def _field(found: pa.StructArray, name: str) -> NDArray[np.float64]:
    """0 where the text has no such part."""
    return pc.utf8_lpad(found.field(name), 1, "0").cast(pa.float64()).to_numpy()
