"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 12%, (12), 12 kg and <1."""

import re
from typing import Literal

import polars as pl

Mark = Literal["point", "comma"]

# Among numbers or dates these mean "missing". In a column of words they are words.
MISSING_WORDS = frozenset(
    (
        *("", "?", "??", "-", "--", "---", "–", "—", ".", "..", "...", "*"),
        *("\\n", "<na>", "(null)"),
        *("na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "null", "none", "nil", "missing"),
        *("unknown", "not available", "inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"),
        *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
    )
)
_CURRENCY = r"(?:US|[ACR])?\p{Sc}|USD|EUR|GBP|CHF|%"
_GRAMMAR = (
    r"^[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:[G '’]\d{3})+|[1-9]\d?(?:G\d\d)+G\d{3})(?:D\d*)?|D\d+)"
    r"(?:[eE][-+]?\d+)?$"
)
_MARKS = {"point": (".", ","), "comma": (",", ".")}
_EITHER_MARK = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*|[^.,]*")  # 1.234, or no mark at all.
_FIRST_CELLS = 20
LIMIT_SIGN = "[<>≤≥+]"
LIMIT = r"^(?:[<>]=?|[≤≥])\s*|\b\+$"
UNIT = r"\d ?([\p{L}°][\p{L}°/²³]{0,9})$"


def shows_point(cells: pl.Series) -> bool:
    """Whether the first cells hold a number, such as 0.25, whose point can only be decimal."""
    return any(
        cell and not _EITHER_MARK.fullmatch(cell) for cell in cells.head(_FIRST_CELLS).to_list()
    )


def are_plain_fractions(cells: pl.Series) -> bool:
    unread = cells.cast(pl.Float64, strict=False).null_count()
    return shows_point(cells) and unread == (cells == "").sum()


def bare(cells: pl.Series, unit: str) -> pl.Series:
    """The sign, digits and marks of each cell, without currency, percent sign or unit."""
    cell = pl.first().str.strip_suffix(unit).str.normalize("NFKC").str.replace("[−–]", "-")
    cell = cell.str.replace_all(rf"\s*(?:{_CURRENCY})\s*", "").str.strip_chars()
    cell = cell.str.replace(r"^\((.*)\)$|^([\d., ]+)-$", "-${1}${2}")
    return cells.to_frame().select(cell).to_series()


def to_numbers(cells: pl.Series, mark: Mark) -> pl.Series:
    """Bare cells as Float64; null where one is not a number under this decimal mark."""
    decimal, grouping = _MARKS[mark]
    grammar = _GRAMMAR.replace("G", re.escape(grouping)).replace("D", f"[{decimal}]")
    digits = pl.first().str.replace_all(f"[{grouping} '’]", "").str.replace(",", ".", literal=True)
    number = pl.when(pl.first().str.contains(grammar)).then(digits.cast(pl.Float64, strict=False))
    return cells.to_frame().select(number).to_series()


def to_values(cells: pl.Series, digits: pl.Series, mark: Mark) -> pl.Series:
    """As `to_numbers` of the cells' bare `digits`, but 12% is 0.12 and <1 is 0.5."""
    if cells.str.contains(LIMIT_SIGN).any():
        digits = digits.str.replace(LIMIT, "").str.replace(r"^\((.*)\)$", "-${1}")
        side = cells.str.extract("^([<>])[^=]").replace_strict({"<": -1, ">": 1}, default=0)
        values = to_numbers(digits, mark) + side * _last_place(digits, mark) / 2
    else:
        values = to_numbers(digits, mark)
    if not (is_percent := cells.str.contains("[%％]")).any():
        return values
    # Parsed again, since 12.3 / 100 is not quite the 0.123 that a workbook holds.
    fractions = (values.cast(pl.String) + "e-2").cast(pl.Float64, strict=False)
    return fractions.fill_null(values / 100).zip_with(is_percent, values)


def _last_place(digits: pl.Series, mark: Mark) -> pl.Series:
    """The value of each number's last digit: 1 for 100, and 0.01 for 0.05."""
    decimals = digits.str.extract(rf"[{_MARKS[mark][0]}](\d+)").str.len_chars().fill_null(0)
    exponent = digits.str.extract(r"[eE]([-+]?[0-9]+)$").cast(pl.Float64).fill_null(0)
    return 10.0 ** (exponent - decimals)
