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
_LONE_MARK = re.compile(r"#+|//|;;;|%")  # What is left of that where spaces separate cells.
_HEADING_LINES = 3  # Names in a comment may have units and a rule below them.
_VALUE = re.compile(r"[\W_]*\d([\W\d]|[eE][-+]?\d|T\d|Z$)*")  # A number or a date, however spelt.


@dataclass(frozen=True)
class TableLayout:
    first_row: int  # Index of the first row of data.
    names: tuple[str, ...]
    unnamed: frozenset[str]
    fewest_cells: int  # A shorter row has lost a cell, so its columns may have shifted.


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
    typed = [at for at, cells in enumerate(zip(*body, strict=True)) if _mostly_values(cells[-20:])]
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
        return TableLayout(first, tuple(names), frozenset(names) - set(trained), min(used, width))
    return _below_header(header, rows, typed, width)


def _without_preamble(rows: dict[int, Row], width: int, filled: int) -> dict[int, Row]:
    """Of the comments above a table, only those remain that could hold its names."""
    preamble = list(takewhile(lambda at: COMMENT.match(rows[at][0]), rows))
    split = [at for at in preamble if _LONE_MARK.fullmatch(rows[at][0]) and _filled(rows[at]) > 1]
    have_numbers = all(any(map(_VALUE.fullmatch, rows[at])) for at in split)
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
            del kept[at]  # Over one column, any comment would fit.
    return kept


def _are_names(cells: Row) -> bool:
    """Unlike a sentence, or a rule of dashes."""
    has_letters = any(character.isalpha() for character in "".join(cells))
    return has_letters and not any(cell.endswith((".", ",", ":")) for cell in cells)


def _period_header(rows: dict[int, Row], typed: list[int]) -> int | None:
    """The first row, if its numbers are names such as 2019, 2020 and 2021."""
    if not rows or are_numbered(rows[top := min(rows)]):
        return None
    # Some years have no values yet, or only marks for missing ones.
    columns = sorted({*typed, *(at for at, cell in enumerate(rows[top]) if _VALUE.fullmatch(cell))})
    first, *below = ([row[at] if at < len(row) else "" for at in columns] for row in rows.values())
    return top if heads_columns(first, below) else None


def _below_header(header: int, rows: dict[int, Row], typed: list[int], width: int) -> TableLayout:
    cells = list(rows[header])
    cells[0] = re.sub(r"^# (?!of )", "", cells[0])  # NumPy's comment mark, but not "# of rooms".
    if cells[0] == "#" and len(cells) == width + 1:
        del cells[0]
    below = [row for at, row in rows.items() if at > header]
    if len(cells) == width - 1 and below and len(below[0]) >= width and _ends_filled(below, width):
        cells.insert(0, "")  # R writes row names without a heading.
    fewest = _extent(cells)
    cells += [""] * (min(width, len(below[0]) if below else 0) - len(cells))
    names = unique_names(cells)
    unnamed = frozenset(name for name, cell in zip(names, cells, strict=True) if not cell)
    has_units = _are_units(rows.get(header + 1, []), typed)
    return TableLayout(header + 1 + has_units, tuple(names), unnamed, fewest)


def _are_units(row: Row, typed: list[int]) -> bool:
    """No number, and words over two columns of numbers, or a lone word over one of several."""
    words = _words(row, typed)
    is_alone = words == sum(map(_is_word, row)) == 1 and len(typed) > 1
    return (words >= 2 or is_alone) and not any(map(_VALUE.fullmatch, row))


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
        if typed and not _words(row, typed, width) and not _counts_up(row):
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
        key=lambda at: (not SPACED_COMMENT.match(rows[at][0]), _variety(rows[at])),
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


def _variety(row: Row) -> int:
    return len(set(row) - {""})


def _extent(row: Row) -> int:
    return max((at for at, cell in enumerate(row, 1) if cell), default=0)


def _ends_filled(rows: list[Row], width: int) -> bool:
    """Whether the spare cell is data, after row names, or follows a trailing separator."""
    filled = sum(len(row) == width and bool(row[-1]) for row in rows)
    if 0 < 2 * filled <= len(rows):
        raise InputError(
            "Rows have one more cell than the header has names, and it is unclear which. "
            "Give the first or the last column a name."
        )
    return filled > 0


def _is_word(cell: str) -> bool:
    return cell.casefold() not in MISSING_WORDS and not _VALUE.fullmatch(cell)


def _mostly_values(cells: Sequence[str]) -> bool:
    return sum(bool(_VALUE.fullmatch(cell)) for cell in cells) > 4 * sum(map(_is_word, cells))


def _words(row: Row, typed: list[int], width: int = 0) -> int:
    """How many words stand in columns of numbers or dates."""
    if len(row) == width - 1 and all(map(_is_word, row)):
        return len(row)
    return sum(_is_word(row[at]) for at in typed if at < len(row))


def _counts_up(row: Row) -> bool:
    """pandas heads unnamed columns 0, 1, 2..., after a blank for its index."""
    cells = row if row[0] else row[1:]
    return len(cells) > 2 and cells == [str(number) for number in range(len(cells))]
