"""Where a table starts among its titles and comments, and what its columns are called."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile, zip_longest

from fitwright import limits
from fitwright.errors import InputError
from fitwright.io.numerals import MISSING_WORDS
from fitwright.io.period_names import heads_columns
from fitwright.recipe.data import DataOptions

Row = list[str]

HEAD_ROWS = 200
COMMENT = re.compile(r"\s*(#|//|;;;|%|```)")
SPACED_COMMENT = re.compile(r"(#+|//|;;;|%)\s")  # Unlike #5 or #N/A, this is never a cell.
PROSE_COMMENT = re.compile(r"(#+|//|;;;|%)(\s|[^\W\d]+:?\s)")
_LONE_MARK = re.compile(r"#+|//|;;;|%")  # A comment's first cell, where spaces separate cells.
_HEADING_LINES = 3  # Names in a comment may have units and a rule below them.
VALUE = re.compile(r"[\W_]*\d([\W\d]|[eE][-+]?\d|T\d|Z$)*")  # A number or a date, however spelt.
_UNIT = re.compile(
    r"[(\[].+[)\]]|.*[%‰°µμ²³^$€£¥Ω].*|(?![a-z]/[a-z]$).+/.+|[mg]/[sl]|[kcmnu]?[gmls]|[kmg]?(wh?|hz|pa|b)"
    r"|[km]?[vajn]|[cfkht]|ft|in|mi|lbs?|oz|ha|min|sec|hrs?|deg ?[cf]?|pp[mbt]|[rb]pm|[mk]ph|psi"
    r"|m?bar|hpa|mmhg|db|kcal|m?mol|usd|eur|gbp|chf|jpy|pcs|(kilo|centi|milli)?(gram|met(er|re))s?"
    r"|(piece|unit|count|year|month|week|day|hour|minute|second|degree|dollar|euro|percent)s?"
    r"|int(eger)?|float|double|real|numeric|number|continuous|y+-m+-d+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class TableLayout:
    first_row: int  # Index of the first row of data.
    names: tuple[str, ...]
    unnamed: frozenset[str]
    fewest_cells: int  # A shorter row has lost a cell, so its columns may have shifted.
    header: Row  # The names as they were written. Empty if there is no header.
    header_row: int | None
    skipped: tuple[tuple[str, Row], ...]  # Above the data: what each row is, and its cells.


def tidy_name(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


def are_numbered(names: Sequence[str]) -> bool:
    """Whether these are the names of a table that had no header."""
    return bool(names) and all(name == str(number) for number, name in enumerate(names, 1))


def unique_names(names: Iterable[str]) -> list[str]:
    """Tidy the names. A blank one becomes its number from 1, and a repeat gets _2, _3..."""
    tidy = list(map(tidy_name, names))
    check_width(len(tidy))
    given = set(tidy)
    if len(given) == len(tidy) and "" not in given:
        return tidy
    result, seen, repeats = [], set(), Counter[str]()
    for position, name in enumerate(tidy, 1):
        stem = candidate = name or str(position)
        taken = stem in seen if name else stem in given
        while taken:
            repeats[stem] += 1
            candidate = f"{stem}_{repeats[stem] + 1}"
            taken = candidate in given
        seen.add(name)
        given.add(candidate)
        result.append(candidate)
    return result


def check_width(columns: int) -> None:
    if columns > limits.MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns; the limit is {limits.MAX_COLUMNS:,}. "
            "Keep fewer, and check that each row is one example."
        )


def find_layout(head: list[Row], options: DataOptions, trained: Sequence[str]) -> TableLayout:
    """Read the first rows of a file. `trained` are the training file's columns, if known."""
    check_width(max(map(len, head), default=0))
    rows = {at: [cell.strip() for cell in row] for at, row in enumerate(head)}
    rows = {at: row for at, row in rows.items() if any(row)}
    if not rows:
        raise InputError("The file is empty.")
    body = [row for row in rows.values() if not COMMENT.match(row[0])] or list(rows.values())
    body = [row for row in body if len(row) > 1] or body
    body = body[len(body) // 2 :]
    width = Counter(map(len, body)).most_common(1)[0][0]
    body = [row for row in body if len(row) == width]
    typed = [at for at, cells in enumerate(zip(*body, strict=True)) if mostly_values(cells[-20:])]
    filled = max(sum(map(bool, row)) for row in body)
    if not options.header:
        rows = _without_preamble(rows, width, filled) or rows
    wide = {
        at: row for at, row in rows.items() if len(row) >= width - 1 and 2 * _filled(row) > filled
    }
    if options.header is None:
        header = _find_header(wide or rows, typed, width, trained or options.target)
        if header is None and not trained:
            header = _period_header(wide, typed)
    elif options.header and options.header - 1 not in rows:
        raise InputError(f"data.header is {options.header}, but that row is empty or too far down.")
    else:
        header = options.header - 1 if options.header else None
    if header is None:
        first = next((at for at, row in rows.items() if _is_data(row, width)), 0)
        data = [row for at, row in rows.items() if at >= first]
        used = max(map(_extent, [row for row in data if not COMMENT.match(row[0])] or data))
        names = _numbered(width, used, trained, options.target)
        unnamed = frozenset(names) - set(trained)
        titles = _titles(rows, first)
        return TableLayout(first, tuple(names), unnamed, min(used, width), [], None, titles)
    return _below_header(header, rows, typed, width, trained)


def _titles(rows: dict[int, Row], end: int) -> tuple[tuple[str, Row], ...]:
    above = (row for at, row in rows.items() if at < end)
    return tuple(("title row", row) for row in above if not COMMENT.match(row[0]))


def _without_preamble(rows: dict[int, Row], width: int, filled: int) -> dict[int, Row]:
    """Drop the comments above a table, except those that could be its header."""
    preamble = list(takewhile(lambda at: COMMENT.match(rows[at][0]), rows))
    split = [at for at in preamble if _LONE_MARK.fullmatch(rows[at][0]) and _filled(rows[at]) > 1]
    have_numbers = all(any(map(VALUE.fullmatch, rows[at])) for at in split)
    if all(len(rows[at]) == width for at in split) and (len(split) == 1 or have_numbers):
        split = []  # A column that is called # or %, or that holds such cells.
    kept = dict(rows)
    for at in preamble:
        row = rows[at]
        if at in split:
            if len(row) == width + 1 and at in preamble[-_HEADING_LINES:] and _are_names(row[1:]):
                kept[at] = [f"# {row[1]}", *row[2:]]
            else:
                del kept[at]
        elif len(row) < filled or _extent(row) > width:
            del kept[at]
        elif width == 1 and SPACED_COMMENT.match(row[0]) and at + 1 in preamble:
            del kept[at]  # With one column, any comment could pass for the header.
    return kept


def _are_names(cells: Row) -> bool:
    """Whether the cells could be column names, and are not a sentence or a line of dashes."""
    has_letters = any(character.isalpha() for character in "".join(cells))
    return has_letters and not any(cell.endswith((".", ",", ":")) for cell in cells)


def _period_header(rows: dict[int, Row], typed: list[int]) -> int | None:
    """The first row, if its numbers are names such as 2019, 2020 and 2021."""
    if not rows or are_numbered(rows[top := min(rows)]):
        return None
    # Some years have no values yet, or only marks for missing ones.
    columns = sorted({*typed, *(at for at, cell in enumerate(rows[top]) if VALUE.fullmatch(cell))})
    first, *below = ([row[at] if at < len(row) else "" for at in columns] for row in rows.values())
    return top if heads_columns(first, below) else None


def _below_header(
    header: int, rows: dict[int, Row], typed: list[int], width: int, trained: Sequence[str]
) -> TableLayout:
    cells = list(rows[header])
    cells[0] = re.sub(r"^# (?!of )", "", cells[0])  # NumPy's comment mark, but not "# of rooms".
    if cells[0] == "#" and len(cells) == width + 1:
        del cells[0]
    below = [row for at, row in rows.items() if at > header]
    if (
        len(cells) == width - 1
        and below
        and len(below[0]) >= width
        and _has_row_names(below, width)
    ):
        cells.insert(0, "")  # R writes row names without a heading.
    fewest = _extent(cells)
    cells += [""] * (min(width, len(below[0]) if below else 0) - len(cells))
    upper, lower = rows.get(header - 1, []), rows.get(header + 1, [])
    first_row, skipped, names = header + 1, _titles(rows, header), cells
    if _may_be_heading(lower, below[1:], typed) and _fills_gaps(cells, lower):
        first_row, names = header + 2, _stacked(cells, lower)
    elif _may_be_heading(lower, below[1:], typed) and _are_units(lower, typed):
        first_row, skipped = header + 2, (*skipped, ("units row", lower))
    elif _fills_gaps(upper, cells) and not COMMENT.match(upper[0]):
        skipped, names = _titles(rows, header - 1), _stacked(upper, cells)[: len(cells)]
    # A model may have been trained on the names of one of the two rows.
    names = max(names, cells, key=lambda it: len(set(trained).intersection(unique_names(it))))
    unique = unique_names(names)
    unnamed = frozenset(name for name, cell in zip(unique, names, strict=True) if not cell)
    return TableLayout(first_row, tuple(unique), unnamed, fewest, cells, header, skipped)


def _may_be_heading(row: Row, below: list[Row], typed: list[int]) -> bool:
    """Whether the row holds no number, and none of its words comes again in its column."""
    if not typed or any(map(VALUE.fullmatch, row)):
        return False
    others = [other for other in below if other != row]
    columns = zip_longest(row, *others, fillvalue="")
    return not any(is_word(cell) and cell in cells for cell, *cells in columns)


def _fills_gaps(upper: Row, lower: Row) -> bool:
    """Whether `upper` has group names, each followed by blanks that `lower` has names for."""
    if len(upper) != len(lower) or _filled(upper) < 2:
        return False
    groups = [at for at in range(len(upper) - 1) if upper[at] and not upper[at + 1]]
    groups = [at for at in groups if lower[at] or lower[at + 1]]
    is_title = _extent(upper) == _filled(upper) and any(map(VALUE.fullmatch, upper))
    return bool(groups) and not is_title and all(lower[at] and lower[at + 1] for at in groups)


def _stacked(upper: Row, lower: Row) -> Row:
    return [low or high for high, low in zip(upper, lower, strict=True)]


def _are_units(row: Row, typed: list[int]) -> bool:
    """Whether the words over numeric columns are mostly units. ND or "pending" is data."""
    words = [row[at] for at in typed if at < len(row) and is_word(row[at])]
    units = sum(bool(_UNIT.fullmatch(word)) for word in words)
    return units > 0 and 2 * units >= len(words) and (len(typed) > 1 or _filled(row) == 1)


def _find_header(
    rows: dict[int, Row], typed: list[int], width: int, expected: Sequence[str]
) -> int | None:
    known = {name.casefold() for name in expected if not _is_position(name, width + 1)}
    if known == {"0"}:  # pandas' own names are numbers, which are also common cells.
        first, row = next(iter(rows.items()))
        if len(set(row)) == len(row) > 1 and set(row) <= set(expected):
            return first
        known = set()
    hits = {at: len(known & {cell.casefold() for cell in row}) for at, row in rows.items()}
    named = [at for at in rows if hits[at] and 2 * hits[at] >= min(len(known), _filled(rows[at]))]
    if named:
        return max(named, key=lambda at: (hits[at], not SPACED_COMMENT.match(rows[at][0])))
    above = []
    for at, row in rows.items():
        if typed and not _has_words(row, typed, width) and not _is_range_header(row):
            break
        above.append(at)
    if not typed:
        # Among words alone, a first row whose cells come again below it is data.
        top, *rest = [row for row in rows.values() if _is_data(row, width)] or [[]]
        again = sum(cell is not None and cell in cells for cell, *cells in zip_longest(top, *rest))
        if 2 * again > width or (len(expected) > 1 and not known):
            return None
    # Titles and groups above the names, and units below them, have fewer different cells.
    return max(
        above,
        key=lambda at: (not SPACED_COMMENT.match(rows[at][0]), _distinct(rows[at])),
        default=None,
    )


def _numbered(width: int, used: int, trained: Sequence[str], targets: Sequence[str]) -> list[str]:
    """Names for a file without a header: the training file's, with or without its targets."""
    if not trained:
        return unique_names([""] * width)
    if all(_is_position(name, limits.MAX_COLUMNS) for name in trained):
        trained = unique_names([""] * max(map(int, trained)))
    inputs = [name for name in trained if name not in targets]
    for names in sorted((trained, inputs), key=lambda names: len(names) != width):
        if used <= len(names) <= width:
            return unique_names([*names, *[""] * (width - len(names))])
    raise InputError(
        f"The file has {width} columns and no header with the model's column names. Add one, or "
        f"give the training file's {len(trained)} columns in order, with or without the target."
    )


def _is_position(name: str, width: int) -> bool:
    return name.isdecimal() and len(name) < 10 and 1 <= int(name) <= width


def _is_data(row: Row, width: int) -> bool:
    return (
        len(row) >= width - 1
        and (width == 1 or _filled(row) > 1)
        and not SPACED_COMMENT.match(row[0])
    )


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _distinct(row: Row) -> int:
    return len(set(row) - {""})


def _extent(row: Row) -> int:
    return max((at for at, cell in enumerate(row, 1) if cell), default=0)


def _has_row_names(rows: list[Row], width: int) -> bool:
    """Whether the spare cell is data, after row names, or follows a trailing separator."""
    filled = sum(len(row) == width and bool(row[-1]) for row in rows)
    if 0 < 2 * filled <= len(rows):
        raise InputError(
            "Rows have one more cell than the header has names, and it is unclear which. "
            "Give the first or the last column a name."
        )
    return filled > 0


def is_word(cell: str) -> bool:
    return cell.casefold() not in MISSING_WORDS and not VALUE.fullmatch(cell)


def mostly_values(cells: Sequence[str]) -> bool:
    return sum(bool(VALUE.fullmatch(cell)) for cell in cells) > 4 * sum(map(is_word, cells))


def _has_words(row: Row, typed: list[int], width: int) -> bool:
    """Whether a word stands in a column of numbers or dates. R's header is one cell short."""
    if len(row) == width - 1 and all(map(is_word, row)):
        return True
    return any(is_word(row[at]) for at in typed if at < len(row))


def _is_range_header(row: Row) -> bool:
    """pandas heads unnamed columns 0, 1, 2..., after a blank for its index."""
    cells = row if row[0] else row[1:]
    return len(cells) > 2 and cells == [str(number) for number in range(len(cells))]
