"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 12%, (12) and 12 kg."""

import re
from typing import Literal

import polars as pl

Mark = Literal["point", "comma"]

# Among numbers or dates these mean "missing". In a column of words they are words.
MISSING_WORDS = frozenset(
    (
        *(
            "",
            "?",
            "??",
            "-",
            "--",
            "---",
            "–",
            "—",
            ".",
            "..",
            "...",
            "*",
            "\\n",
            "<na>",
            "(null)",
        ),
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
_GLANCE = 20
UNIT = r"\d ?([\p{L}°][\p{L}°/²³]{0,9})$"


def shows_point(cells: pl.Series) -> bool:
    """Whether a glance at plain numbers finds one, such as 0.25, whose point is surely decimal."""
    return any(cell and not _EITHER_MARK.fullmatch(cell) for cell in cells.head(_GLANCE).to_list())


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
    grammar = _GRAMMAR.replace("G", grouping if grouping == "," else r"\.").replace(
        "D", f"[{decimal}]"
    )
    digits = pl.first().str.replace_all(f"[{grouping} '’]", "").str.replace(",", ".", literal=True)
    number = pl.when(pl.first().str.contains(grammar)).then(digits.cast(pl.Float64, strict=False))
    return cells.to_frame().select(number).to_series()
