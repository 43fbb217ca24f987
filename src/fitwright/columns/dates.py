"""Dates and times of day in their usual spellings. Zoned times become UTC."""

import re

import polars as pl

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_YEAR = r"(?<y>\d{4}|\d\d)"
# Each spelling is rewritten to year|month|day|rest of the cell.
_REST = r"(?<rest>(?:[t ,_].*)?)$"
_EVIDENT = (
    r"(?<y>\d{4})[-/.](?<m>\d\d?)[-/.](?<d>\d\d?)",
    rf"(?<d>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?<m>{_MONTH})\.?,?[- /]?{_YEAR}",
    rf"(?<m>{_MONTH})\.?[- /](?<d>\d\d?)(?:st|nd|rd|th)?,?[- /]{_YEAR}",
    rf"(?<m>{_MONTH})[- ](?<y>\d{{4}})",
    r"(?<y>(?:19|20)\d\d)[-/](?<m>\d\d)",
)
_BY_ORDER = {
    True: rf"(?<d>\d\d?)[-/.](?<m>\d\d?)[-/.]{_YEAR}",
    False: rf"(?<m>\d\d?)[-/.](?<d>\d\d?)[-/.]{_YEAR}",
}
_CLOCK = (
    r"^[t ,_]*(?:(?<h>[01]?\d|2[0-4])[:.](?<min>[0-5]\d)(?:[:.](?<s>[0-5]\d(?:[.,]\d+)?))?"
    r" ?(?<half>[ap]m)? ?(?:z|utc|gmt)? ?(?:(?<sign>[-+])(?<zh>\d\d):?(?<zm>\d\d)?)?)?$"
)
_ISO_BY_LENGTH = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}
_COMPACT_DAY = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
_COMPACT_CLOCK = r"[Tt _]?([01]\d|2[0-3]):?([0-5]\d)"
_ZONE = r"( ?(?:[Zz]|UTC|[-+]\d\d(?::?\d\d)?)?)$"
_EXTENDED = {
    rf"{_COMPACT_DAY}$": "${1}-${2}-${3}",
    rf"{_COMPACT_DAY}[Tt]([01]\d|2[0-3]){_ZONE}": "${1}-${2}-${3} ${4}:00${5}",
    rf"{_COMPACT_DAY}{_COMPACT_CLOCK}{_ZONE}": "${1}-${2}-${3} ${4}:${5}${6}",
    rf"{_COMPACT_DAY}{_COMPACT_CLOCK}:?([0-5]\d(?:[.,]\d+)?){_ZONE}": (
        "${1}-${2}-${3} ${4}:${5}:${6}${7}"
    ),
}
COMPACT_DAY = re.compile(_COMPACT_DAY)
# What databases write among compact dates for "no date" and "no end".
FILLER = re.compile(r"^(?:0+|-1|-?9+|(?:[29]999(?:1231|0101)|0{0,3}10101)(?:\d{6})?)(?:[.,]0+)?$")
MAY_BE_DATE = rf"(?i)\d[-/.]\d\d?[-/.]\d|\d:\d\d|^\d{{4}}[-/]\d\d$|(?:{_MONTH})\W{{0,2}}\d"


def iso_dates(cells: pl.Series) -> pl.Series | None:
    """The quick way, for a column that is all in one plain ISO form. Otherwise None."""
    first = next(iter(cells.head(100).drop_nulls()), "")
    if len(first) not in _ISO_BY_LENGTH or first[4] != "-":
        return None
    form = _ISO_BY_LENGTH[len(first)].replace(" ", "T" if "T" in first else " ")
    dates = cells.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    whole = dates.null_count() == cells.null_count() and (cells.str.len_bytes() == len(first)).all()
    return dates if whole else None


def to_dates(cells: pl.Series, day_first: bool) -> pl.Series:
    """Trimmed cells as Datetime; null where one is not a date in this order."""
    cell = pl.first().str.to_lowercase().str.replace(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "")
    frame = cells.to_frame().lazy().select(cell)
    for spelling in (*_EVIDENT, _BY_ORDER[day_first]):
        frame = frame.select(
            pl.first().str.replace(f"^{spelling}{_REST}", "${y}|${m}|${d}|${rest}")
        )
    parts = pl.first().str.split_exact("|", 3).struct.rename_fields(["y", "m", "d", "rest"])
    year = pl.col("y").cast(pl.Int32, strict=False)
    year = pl.when(year < 69).then(year + 2000).when(year < 100).then(year + 1900).otherwise(year)
    month = pl.col("m").str.head(3).replace(_MONTHS, [str(number) for number in range(1, 13)])
    day = pl.format("{}-{}-{}", year, month, pl.col("d").replace("", "1"))
    frame = frame.select(parts.struct.unnest())
    frame = frame.select("rest", day=day.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False))
    return _with_clock(frame).alias(cells.name)


def extended(cells: pl.Series) -> pl.Series:
    """With ISO 8601's compact dates, such as 20141013T0930, spelt out. Other cells are kept."""
    if cells.str.contains(_COMPACT_DAY).any():
        cells = cells.str.replace(r"^(\d{8,14})[.,]0+$", "${1}")  # pandas, beside a blank.
        for compact, spelt_out in _EXTENDED.items():
            cells = cells.str.replace(compact, spelt_out)
    return cells


def from_serials(cells: pl.Series) -> pl.Series:
    """A spreadsheet's dates after they have lost their format: days since 30 December 1899."""
    days = cells.str.extract(r"^(\d{5}(?:[.,]\d+)?)$").str.replace(",", ".").cast(pl.Float64)
    return (((days - 25_569) * 86_400).round().cast(pl.Int64) * 10**6).cast(pl.Datetime("us"))


def to_times(cells: pl.Series) -> pl.Series:
    """Times of day, as moments of 1 January 1970."""
    frame = cells.to_frame().lazy()
    frame = frame.select(rest=pl.first().str.to_lowercase(), day=pl.datetime(1970, 1, 1))
    return _with_clock(
        frame.with_columns(pl.when(pl.col("rest").str.contains(r"\d")).then("rest"))
    ).alias(cells.name)


def _with_clock(frame: pl.LazyFrame) -> pl.Series:
    def part(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)

    frame = frame.with_columns(clock=pl.col("rest").str.extract_groups(_CLOCK)).unnest("clock")
    afternoon = 12 * (pl.col("half") == "pm").cast(pl.Int8)
    hour = (part("h") % 12 + afternoon).fill_null(part("h"))
    zone = (60 * part("zh") + part("zm")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    seconds = 60 * (60 * hour + part("min") - zone) + part("s")
    moment = pl.col("day") + (seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
    readable = pl.col("rest").str.contains(_CLOCK.replace(r"\d", "[0-9]"))
    return frame.select(pl.when(readable).then(moment)).collect().to_series()
