"""A row that could be data is kept, and a row that is skipped is reported."""

import pandas as pd
import polars as pl
import pytest
from made_files import saved

from fitwright.errors import InputError
from fitwright.io.notes import ReadingNotes
from fitwright.io.read import open_table, stream_table
from fitwright.recipe.data import DataOptions

HEADER, OPTIONS = "well,iron,salt", DataOptions(target="salt")
NUMBERS = [f"w{at},{at % 7 + 1},{2 * at}.5" for at in range(20)]
WORDS = ["east,clay,yes", "west,sand,no", "east,sand,no", "west,clay,yes"] * 5


@pytest.fixture
def read(tmp_path):
    """The number of rows and the findings' text, which are the same for `predict`."""

    def call(*lines, streamed=True):
        path, notes = saved(tmp_path, "\n".join(lines) + "\n"), ReadingNotes()
        table = open_table(path, OPTIONS, ())
        if streamed:
            batches = stream_table(path, OPTIONS, table.frame.columns, notes)
            assert pl.concat(batches).equals(table.frame) and notes.findings == table.findings
        return table.frame.height, " ".join(it.message for it in table.findings)

    return call


@pytest.mark.parametrize(
    "row", ["w99,ND,ND", "w1,trace,pending", ",BDL,BDL", ",n/d,n/d", "w3,m,m", ",LOD,", "w99,x,x"]
)
def test_a_first_row_of_words_is_data(row, read):
    assert read(HEADER, row, *NUMBERS) == (21, "")


@pytest.mark.parametrize("row", [",mg/L,mg/L", "name,(grains),[-]", "-,kg,%", "text,int,float"])
def test_a_row_of_units_is_skipped_and_reported(row, read):
    rows, told = read(HEADER, row, *NUMBERS)
    assert rows == 20 and "1 units row" in told and row.split(",")[-1] in told


def test_a_title_is_reported_and_a_comment_above_the_table_is_not(read):
    assert read("# wells", HEADER, *NUMBERS) == (20, "")
    assert read("Wells", HEADER, *NUMBERS) == (20, "Not read as data: 1 title row, 'Wells'.")


@pytest.mark.parametrize("body", [NUMBERS, WORDS], ids=["numbers", "words"])
@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("# new pump, fitted on Monday, fine", "comment"),
        ("#new pump, fitted on 3 May, fine", "comment"),
        ("// new pump,,", "comment"),
        ("# new pump, fitted", "comment"),
        ("#pump", "comment"),
        (HEADER, "repeated header"),
        (f"\ufeff{HEADER}", "repeated header"),
    ],
)
def test_a_comment_or_a_header_among_the_rows_is_skipped_and_reported(body, line, kind, read):
    rows, told = read(HEADER, *body[:9], line, *body[9:], line)
    assert rows == 20 and f"2 {kind}s" in told


@pytest.mark.parametrize(
    ("body", "line"),
    [
        (NUMBERS, "# 2 well,3,4.5"),
        (NUMBERS, "#7,,"),
        (WORDS, "# 2 well,clay,maybe"),
        (WORDS, "#north,loam,maybe"),
        (WORDS, "well,clay,salt"),
    ],
)
def test_a_row_that_only_starts_like_one_is_data(body, line, read):
    assert read(HEADER, *body[:9], line, *body[9:]) == (21, "")


@pytest.mark.parametrize("line", ["# 5,3,4.5", "#1.5,3,4.5", "#-2,3,4.5"])
def test_a_row_of_numbers_that_is_commented_out_is_skipped(line, read):
    rows, told = read(HEADER, *(row.removeprefix("w") for row in NUMBERS), line)
    assert rows == 20 and "1 comment" in told


@pytest.mark.parametrize("line", ["#7,3", "#7", "#ff00aa,3", "#7,3,4,5"])
def test_a_record_that_starts_with_a_hash_and_is_ragged_is_refused(line, read):
    with pytest.raises(InputError, match="Line 11 has"):
        read(HEADER, *NUMBERS[:9], line, *NUMBERS[9:])


@pytest.mark.parametrize(
    "lines",
    [["Total,77,390", "Average,3.85,19.5"], ["Mean:,3.9,19.5", "SD,2,11.8", "n,20,20"]],
    ids=["total", "mean"],
)
def test_summary_rows_at_the_end_are_skipped_and_reported(lines, read):
    rows, told = read(HEADER, *NUMBERS, *lines, streamed=False)
    assert rows == 20 and f"{len(lines)} summary rows" in told


def test_subtotals_are_skipped_and_labels_that_sum_nothing_are_not(read):
    lines = ["east,1,2", "east,3,4", "east Total,4,6", "west,5,6", "Subtotal,5,6"]
    rows, told = read(HEADER, *lines, "Grand Total,9,12", streamed=False)
    assert rows == 3 and "2 subtotals" in told and "1 summary row" in told
    assert read(HEADER, *NUMBERS, "Max,2,3.5", "Average,1,7.5", "Colgate Total,3,1") == (23, "")
    assert read(HEADER, *NUMBERS, "Max,2,3.5", "Average,1,7.5") == (22, "")


@pytest.mark.parametrize("orient", ["columns", "split", "index", "table", "values"])
def test_json_in_another_layout_is_refused_and_the_advice_reads_it(orient, tmp_path):
    frame, path = pd.DataFrame({"iron": [1, 2, 3], "salt": [4, 5, 6]}), tmp_path / "table"
    readers = (
        lambda: open_table(path, OPTIONS, ()).frame,
        lambda: pl.concat(stream_table(path, OPTIONS, ["iron", "salt"])),
    )
    for reader in readers:
        frame.to_json(path, orient=orient)
        with pytest.raises(InputError, match='orient="records"'):
            reader()
        frame.to_json(path, orient="records")
        assert reader().shape == (3, 2)


def test_one_record_with_objects_can_be_predicted_for(tmp_path):
    path = saved(tmp_path, '{"well": {"depth": 3}, "v": [1, 2]}')
    (batch,) = stream_table(path, OPTIONS, ["well.depth", "v[0]", "v[1]", "salt"])
    assert batch.shape == (1, 3)
