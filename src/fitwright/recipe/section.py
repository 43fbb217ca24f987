"""What every section of a recipe is made of."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def option(
    default: Any, help: str, *, when: dict[str, list[Any]] | None = None, **bounds: Any
) -> Any:
    """Declare a key. With `when`, it has a meaning only while those keys take those values."""
    extra: Any = {"when": when} if when else None
    return Field(default, description=help, json_schema_extra=extra, **bounds)


def _as_text(value: object) -> object:
    return str(value) if isinstance(value, int | float) else value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


# A column name or a label. Recipe files hand these over as spelt, so `no` and `1e3` stay text.
Name = Annotated[str, BeforeValidator(_as_text)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_as_list)]
