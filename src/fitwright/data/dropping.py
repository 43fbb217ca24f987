"""The option that leaves a column out."""

import shlex


def drop_option(column: str) -> str:
    """Safe to paste whatever the column is called."""
    return f"--drop{'=' if column.startswith('-') else ' '}{shlex.quote(column)}"
