"""Recipes as YAML text: reading files and `--set` values, and writing them back."""

from collections import Counter
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import chardet
import yaml

from fitwright.errors import InputError
from fitwright.limits import MAX_RECIPE_BYTES, MAX_RECIPE_DEPTH
from fitwright.recipe.keys import KEYS, SECTIONS, Values, flatten, given, nest, require_key
from fitwright.recipe.options import Recipe

FORMAT = 2
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"

RecipeSource = Recipe | Mapping[str, Any] | str | PathLike[str] | None


class _SpeltLoader(yaml.SafeLoader):
    """Leaves every scalar but null as text, so that a column called `no` or `1e3` keeps its name.

    Each key's own type then says what the text means.
    """

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag in (_NULL, _MERGE)]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._merged: set[yaml.Node] = set()

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Repeats are sought before `<<` is applied, since a key may override a merged one."""
        node = super().compose_mapping_node(anchor)
        names = Counter(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        if repeated := [name for name, count in names.items() if count > 1 and name != "<<"]:
            raise yaml.YAMLError(f"{repeated[0]!r} is given twice, so one would be ignored")
        for key, value in node.value:
            if key.tag == _MERGE:
                self._merged.update(
                    value.value if isinstance(value, yaml.SequenceNode) else [value]
                )
        return node

    def construct_document(self, node: yaml.Node) -> Any:
        """A key of the user's own may hold a block that is merged in elsewhere."""
        if isinstance(node, yaml.MappingNode):
            known = (*KEYS, *SECTIONS, "<<")
            node.value = [
                (key, value)
                for key, value in node.value
                if value not in self._merged or key.value in known
            ]
        return super().construct_document(node)


_SpeltLoader.add_constructor(_MERGE, lambda loader, node: node.value)  # As a value, << is text.


def _refuse_excess(text: str) -> None:
    """Measure nesting, and the size that aliases would expand to, before anything is built."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    size = 0
    for event in yaml.parse(text, _SpeltLoader):
        size += sizes.get(event.anchor, MAX_RECIPE_BYTES) if type(event) is yaml.AliasEvent else 1
        if isinstance(event, yaml.CollectionStartEvent | yaml.ScalarEvent):
            opened.append((event.anchor, size))
        if len(opened) > MAX_RECIPE_DEPTH or size > MAX_RECIPE_BYTES:
            raise yaml.YAMLError(
                f"it nests deeper than {MAX_RECIPE_DEPTH} levels, or its aliases expand too far"
            )
        if isinstance(event, yaml.CollectionEndEvent | yaml.ScalarEvent):
            anchor, start = opened.pop()
            sizes[anchor] = size - start + 1


def _parse(text: str, origin: str) -> Any:
    try:
        _refuse_excess(text)
        return yaml.load(text, _SpeltLoader)
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{origin} is not valid YAML{line}: {error.problem}.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{origin} cannot be read: {error}.") from None


def _read_file(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_RECIPE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the recipe {path}: {error.strerror}.") from None
    if len(content) > MAX_RECIPE_BYTES:
        raise InputError(f"The recipe {path} is over the limit of {MAX_RECIPE_BYTES:,} bytes.")
    encoding = chardet.detect(content, include_encodings=ENCODINGS)["encoding"] or "utf-8"
    text = content.decode(encoding, errors="replace").replace("\xa0", " ")  # Pasted from a page.
    return _parse(text, f"The recipe {path}") or {}


def read_values(source: RecipeSource) -> Values:
    """The keys that a recipe sets, whether it is a file, a mapping or a `Recipe`."""
    if isinstance(source, Recipe):
        return given(source)
    content = _read_file(Path(source)) if isinstance(source, str | PathLike) else source or {}
    if not isinstance(content, Mapping):
        raise InputError(f"A recipe holds keys and values, not {content!r:.60}.")
    values = flatten(content)
    version = str(values.pop("format", FORMAT))
    if version == "1":
        return _from_format_1(values)
    if version != str(FORMAT):
        raise InputError(
            f"The recipe has format {version:.20}, and this fitwright reads {FORMAT}. Upgrade it."
        )
    return values


def _from_format_1(values: Values) -> Values:
    """It trains what it trained then: networks alone, on the channels that were given."""
    before: Values = {"blend": "none"}
    if values.get("data.kind") == "sequences":
        before |= {"model.own_scale": False, "model.position": False}
    return before | values


def read_assignments(assignments: Iterable[str]) -> Values:
    """The keys set by `--set key=value` options."""
    values: Values = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes key=value, such as train.lr=0.01, not {assignment!r}.")
        key, value = key.strip(), _parse(text, f"--set {key}")
        if key.startswith("search.space."):
            value = values.get("search.space", {}) | {key.removeprefix("search.space."): value}
            key = "search.space"
        values = _updated(values, flatten({key: value}))
    return values


def _updated(values: Values, changes: Values) -> Values:
    """`data.kinds` changes column by column, since each fix names its own. `{}` empties it."""
    before, now = values.get("data.kinds"), changes.get("data.kinds")
    if now and isinstance(now, dict) and isinstance(before, dict):
        changes = changes | {"data.kinds": before | now}
    return values | changes


def overridden(values: Values, assigned: Values) -> Values:
    """`KEY=default` takes a key back, except in `data`, where it may be a column or a class."""
    unset = {key for key, it in assigned.items() if it == "default" and not key.startswith("data.")}
    for key in unset:
        require_key(key)
    return {key: value for key, value in _updated(values, assigned).items() if key not in unset}


def inline(value: object) -> str:
    """One value as it is typed in a recipe or after `--set`."""
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=1e9)[1:-2]


class _SpeltDumper(yaml.SafeDumper):
    yaml_implicit_resolvers = _SpeltLoader.yaml_implicit_resolvers


def as_typed(value: object) -> str:
    """A value for `--set`, with no quotes that only a reader other than ours would need."""
    spelt = yaml.load(inline(value), _SpeltLoader)
    text = yaml.dump(
        [spelt], Dumper=_SpeltDumper, default_flow_style=True, allow_unicode=True, width=1e9
    )
    return text[1:-2]


def to_yaml(values: Values) -> str:
    lines = [f"format: {FORMAT}"]
    for name, value in nest(values).items():
        if isinstance(value, dict):
            lines += [f"{name}:", *(f"  {key}: {inline(item)}" for key, item in value.items())]
        elif value and isinstance(value, list):
            lines += [f"{name}:", *(f"  - {inline(item)}" for item in value)]
        else:
            lines.append(f"{name}: {inline(value)}")
    return "\n".join(lines) + "\n"
