"""A recipe as flat, dotted keys: the form in which it is merged, compared and searched."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from fitwright.errors import InputError, nearest_hint
from fitwright.recipe.options import Recipe
from fitwright.recipe.section import Section

Values = dict[str, Any]

SECTIONS: dict[str, type[Section]] = {
    name: field.annotation
    for name, field in Recipe.model_fields.items()
    if isinstance(field.annotation, type) and issubclass(field.annotation, Section)
}
KEYS: dict[str, FieldInfo] = {
    **{name: field for name, field in Recipe.model_fields.items() if name not in SECTIONS},
    **{
        f"{name}.{key}": field
        for name, section in SECTIONS.items()
        for key, field in section.model_fields.items()
    },
}


def require_key(key: str) -> None:
    if key in KEYS:
        return
    # A key in the wrong section is a better guess than a look-alike in the right one.
    moved = [known for known in KEYS if known.split(".")[-1] == key.split(".")[-1]]
    hint = nearest_hint(key, [*KEYS, *SECTIONS]) if not moved else f"Did you mean {moved[0]!r}?"
    raise InputError(f"The recipe has no key {key!r}. {hint}")


def flatten(nested: Mapping[str, Any]) -> Values:
    """Dotted keys for a mapping whose sections may be nested, dotted or both."""
    values: Values = {}
    for name, value in nested.items():
        if name not in SECTIONS:
            more = {str(name): value}
        elif value is None or isinstance(value, Mapping):
            more = {f"{name}.{key}": item for key, item in (value or {}).items()}
        else:
            raise InputError(f"The recipe's {name!r} holds keys and values, not {value!r:.60}.")
        if repeated := more.keys() & values.keys():
            raise InputError(f"The recipe gives {min(repeated)!r} twice, so one would be ignored.")
        values |= more
    return values


def nest(values: Mapping[str, Any]) -> Values:
    nested: Values = {}
    for key, value in values.items():
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    return nested


def build(values: Mapping[str, Any]) -> Recipe:
    """The recipe that sets exactly these keys, each checked on its own."""
    for key in values:
        require_key(key)
    try:
        return Recipe.model_validate(nest(values))
    except ValidationError as invalid:
        errors = invalid.errors()
        place = errors[0]["loc"][: 2 if errors[0]["loc"][0] in SECTIONS else 1]
        key = ".".join(map(str, place))
        reasons = {error["msg"]: None for error in errors if error["loc"][: len(place)] == place}
        reason = ", or ".join(text.replace("Input should", "it should") for text in reasons)
        raise InputError(f"{key} cannot be {values[key]!r:.60}: {reason}.") from None


def given(recipe: Recipe) -> Values:
    """The keys that were set, as plain JSON values."""
    return flatten(recipe.model_dump(mode="json", exclude_unset=True))


def value_of(recipe: Recipe, key: str) -> Any:
    return reduce(getattr, key.split("."), recipe)


def conditions(key: str) -> dict[str, list[Any]]:
    extra: Any = KEYS[key].json_schema_extra
    return extra["when"] if extra else {}


def applies(recipe: Recipe, key: str) -> bool:
    """Whether `key` has a meaning, given the recipe's other choices."""

    def chosen(other: str) -> list[Any]:
        value = value_of(recipe, other)
        return list(value) if isinstance(value, dict) else [value]

    return all(
        any(value in allowed for value in chosen(other))
        for other, allowed in conditions(key).items()
    )


def in_effect(recipe: Recipe) -> Values:
    """Every key that has a meaning in this recipe, set or not."""
    values = flatten(recipe.model_dump(mode="json"))
    return {key: value for key, value in values.items() if applies(recipe, key)}


def differences(recipe: Recipe, base: Recipe) -> Values:
    """The keys to set on `base` to get `recipe`."""
    before = in_effect(base)
    return {key: value for key, value in in_effect(recipe).items() if before.get(key, ...) != value}
