"""Every command that reads a table says which rows it skipped."""

from pathlib import Path

import pytest
from short_runs import SHORT, as_options

import fitwright


def test_a_skipped_row_is_reported_by_every_command(cli):
    lines = Path("data.csv").read_text().splitlines()
    Path("joined.csv").write_text("\n".join([*lines[:9], lines[0], *lines[9:]]))
    for words in (
        ["inspect", "joined.csv"],
        ["train", "joined.csv", "--target", "y", "--out", "run", *as_options(SHORT)],
        ["predict", "run", "joined.csv", "--out", "out.csv"],
        ["evaluate", "run", "joined.csv"],
    ):
        assert "1 repeated header" in cli(*words, "--json").out, words
    with pytest.warns(UserWarning, match="1 repeated header"):
        fitwright.load("run").predict("joined.csv")
