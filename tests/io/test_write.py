import csv

import polars as pl
import pytest

from fitwright.errors import InputError
from fitwright.io.write import write_batches

FRAME = pl.DataFrame({"id": ["007", "07", "7"], "p": [0.123456789, 1e-9, None]})


@pytest.mark.parametrize("name", ["out.csv", "out.CSV.gz", "out.tsv", "out [1].parquet"])
def test_batches_come_back_in_order(name, tmp_path):
    path = tmp_path / name
    write_batches(FRAME.iter_slices(1), path)
    if name.endswith("parquet"):
        found = pl.read_parquet(path.read_bytes())
    else:
        found = pl.read_csv(path, schema=FRAME.schema, separator="\t" if "tsv" in name else ",")
    assert found.equals(FRAME)
    assert list(tmp_path.iterdir()) == [path]


def test_formulas_stay_text_and_signed_numbers_stay_as_they_are(capfd):
    formulas = ["=1+1", "+1+1", "-A1", "@SUM(A1)", " =1", "\t=1", "-1+cmd|' /C calc'!A0"]
    plain = ["+1", "-1", "-1.5e3", "-1,5", "-5%", "-", "<script>", "a=b", "[red]"]
    write_batches([pl.DataFrame({"=x": formulas + plain, "^n.*$": -1})], None)
    header, *rows = csv.reader(capfd.readouterr().out.splitlines())
    assert header == ["'=x", "^n.*$"]
    assert [row[0] for row in rows] == ["'" + cell for cell in formulas] + plain


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failure_midway_leaves_the_previous_file(name, tmp_path):
    def batches():
        yield FRAME
        raise InputError("Line 9")

    path = tmp_path / name
    path.write_text("before")
    with pytest.raises(InputError, match="Line 9"):
        write_batches(batches(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]
