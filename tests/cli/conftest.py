from typing import NamedTuple

import pytest
from short_runs import ROWS

from fitwright.cli import main


class Ended(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """The command line, in this process and in a folder that holds data.csv."""
    monkeypatch.chdir(tmp_path)
    ROWS.write_csv("data.csv")

    def call(*words):
        try:
            status = main(list(map(str, words)))
        except SystemExit as exit:
            status = exit.code
        return Ended(status, *capsys.readouterr())

    return call
