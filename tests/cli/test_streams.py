"""Standard output and error as a shell can leave them: full, closed, or not in UTF-8."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from short_runs import ROWS, SHORT, as_options

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="Needs /dev/full and sh.")

OLD = Path(__file__).parents[1] / "fixtures/format_1"
PREDICT = shlex.join(["predict", str(OLD / "run"), str(OLD / "new.csv")])
QUICK = f"data.csv --target y {shlex.join(as_options(SHORT))}"


@pytest.fixture
def shell(cli):
    def call(words, stdout=subprocess.PIPE, **variables):
        return subprocess.run(
            f"{shlex.quote(sys.executable)} -m fitwright {words}",
            shell=True,
            stdout=stdout,
            stderr=subprocess.PIPE,
            env=os.environ | variables,
        )

    return call


@pytest.mark.parametrize(
    "words",
    [
        "--help >/dev/full",
        "--version >/dev/full",
        "--version >&-",
        "--version <&- >&-",
        "inspect data.csv >/dev/full",
        "inspect data.csv --json >/dev/full",
        "inspect data.csv >&-",
        "init data.csv --target y >/dev/full",
        f"{PREDICT} >/dev/full",
    ],
)
def test_a_result_that_cannot_be_written_gives_one_line_and_2(shell, words):
    ended = shell(words)
    (line,) = ended.stderr.decode().splitlines()
    assert ended.returncode == 2 and "Cannot write to standard output" in line


@pytest.mark.parametrize("redirect", ["2>/dev/full", "2>&-"])
def test_without_standard_error_the_status_and_the_result_are_the_same(shell, redirect):
    refused = shell(f"inspect absent.csv {redirect}")
    assert (refused.returncode, refused.stdout) == (2, b"")
    assert shell(f"--version >/dev/full {redirect}").returncode == 2
    trained = shell(f"train {QUICK} --json {redirect}")
    assert trained.returncode == 0 and json.loads(trained.stdout)["task"] == "binary"


def test_closed_output_is_no_fault_where_nothing_goes_there(shell):
    assert shell(f"{PREDICT} --out out.csv >&- 2>&-").returncode == 0
    assert len(Path("out.csv").read_text().splitlines()) == 21


def test_a_reader_that_has_left_changes_no_status(shell):
    ROWS.with_columns(copy="y").write_csv("data.csv")
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        for words in ("inspect data.csv", PREDICT):
            ended = shell(words, pipe)
            assert ended.returncode == 0 and b"Error" not in ended.stderr
        assert shell(f"check {QUICK} --json", pipe).returncode == 1


def test_letters_that_the_encoding_lacks_are_escaped_in_text_and_kept_in_data(shell):
    labels = ROWS["y"].replace({"yes": "Łódź", "no": "Köln"})
    ROWS.with_columns(labels).rename({"x0": "Łódź"}).write_csv("data.csv")

    def under_cp1252(words, status=0):
        ended = shell(words, PYTHONIOENCODING="cp1252")
        assert ended.returncode == status, ended.stderr
        return ended

    escaped = r"\u0141ód\u017a".encode("cp1252")
    assert escaped in under_cp1252("inspect data.csv").stdout
    assert (
        json.loads(under_cp1252("inspect data.csv --json").stdout)["columns"][0]["name"] == "Łódź"
    )
    assert escaped in under_cp1252("inspect Łódź.csv", status=2).stderr
    assert escaped in under_cp1252(f"train {QUICK} --out Łódź").stdout
    assert escaped in under_cp1252("report Łódź").stdout
    assert "p_Łódź" in under_cp1252("predict Łódź data.csv").stdout.decode()
