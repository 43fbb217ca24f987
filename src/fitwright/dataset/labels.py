"""Labels as people type them: yes and no, one class in several spellings, and lists of tags."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from fitwright.columns.levels import folded

_YES = re.compile(r"yes|y|true|t|positive|pos|ja|oui|s[ií]|>.*", re.IGNORECASE)
_NO = re.compile(r"(no|n|false|f|negative|neg|nein|non|not|none)([\W_].*)?", re.IGNORECASE)
_SHORT_WORDS = {"y", "n", "no", "ja", "si", "sí", "ok", "up", "off", "all"}
_FLAG_PAIRS = ({"t", "f"}, {"m", "f"})
_TAG_SEPARATORS = (r"\s*[,;|]\s*", r"\s*[+/&]\s*", r"\s+")
_BRACKETS = r"""[][{}\'"]"""
_MOSTLY = 0.8


def yes_or_no(label: str) -> int | None:
    """1 for a word that means yes, 0 for one that means no."""
    if _YES.fullmatch(label):
        return 1
    return 0 if _NO.fullmatch(label) else None


def lookalikes(labels: Iterable[str]) -> list[list[str]]:
    """The sets of labels that differ only in letter case or spaces."""
    by_key = defaultdict(list)
    for label in labels:
        by_key[folded(label)].append(label)
    return [spellings for spellings in by_key.values() if len(spellings) > 1]


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """For each label that is another one typed differently, the commonest spelling of the two."""
    keys = set(map(folded, counts))
    if len(keys) < 2:
        return {}
    sets = lookalikes(counts)
    has_words = keys in _FLAG_PAIRS or any(_is_word(folded(it[0])) for it in sets)
    has_codes = any(map(_are_codes, sets))
    usual: dict[str, str] = {}
    for spellings in sets:
        same_case = len({"".join(it.split()) for it in spellings}) == 1
        if same_case or (has_words and not has_codes):
            commonest = min(spellings, key=lambda it: (-counts[it], it))
            usual |= {it: commonest for it in spellings if it != commonest}
    return usual


def _is_word(key: str) -> bool:
    return key in _SHORT_WORDS or len(set(filter(str.isalpha, key))) > 2


def _are_codes(spellings: list[str]) -> bool:
    """Whether case carries the meaning, as in the genotypes Aa and AaBb."""
    key = folded(spellings[0])
    return bool(re.fullmatch(r"(([a-z])\2+)+", key))


class Tags(NamedTuple):
    names: list[str]
    separator: str  # The commonest.
    in_pandas: str  # The method calls that turn the column into one of 0 and 1 for each tag.


def find_tags(labels: Sequence[str]) -> Tags | None:
    """The tags, if these labels are combinations of a few. "very good" is not two tags."""
    bare = [re.sub(_BRACKETS, "", label).strip() for label in labels]
    for pattern in _TAG_SEPARATORS:
        lists = [set(filter(None, re.split(pattern, label))) for label in bare]
        combined = set().union(*(tags for tags in lists if len(tags) > 1))
        alone = set().union(*(tags for tags in lists if len(tags) == 1))
        tags = combined | alone
        if not combined or not alone:
            continue
        stand_alone = len(combined & alone) >= _MOSTLY * len(combined)
        if not stand_alone and 3 * len(tags) > len(labels):
            continue
        separators = Counter(it for label in bare for it in re.findall(pattern, label))
        separator, calls = separators.most_common(1)[0][0], ""
        if bare != list(labels):
            calls += f".str.replace(r'{_BRACKETS}', '', regex=True)"
        calls += ".str.strip()"
        if len(separators) > 1:
            calls += f".str.replace(r'{pattern}', {separator!r}, regex=True)"
        calls += f".str.get_dummies({separator!r})"
        if "" in bare:  # An empty list.
            calls += ".drop(columns='', errors='ignore')"
        return Tags(sorted(tags), separator, calls)
    return None
