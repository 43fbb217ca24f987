"""The base of every record that is stored as JSON in a model file."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

Json = dict[str, Any]


class Record(BaseModel):
    """A new field needs a default that means what files without it did."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        validate_by_name=True,
        serialize_by_alias=True,
    )


def stored_as(key: str, default: Any) -> Any:
    """A field whose name in the code is not its key in files."""
    return Field(default, alias=key)
