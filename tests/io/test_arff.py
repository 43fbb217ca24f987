import datetime as dt
import gzip

import polars as pl
import pytest
from made_files import assert_same_inputs, saved, typed

from fitwright.errors import InputError
from fitwright.io import arff
from fitwright.io.read import stream_table
from fitwright.recipe.data import DataOptions

HEADER = (
    "% A note that isn't short.\n" * 200
    + """
@RELATION 'fruit stalls'
@attribute 'price, in %' REAL [0, 100]  % it's rough
@ATTRIBUTE\tseller string
@attribute sold date "dd MMM yyyy 'at' HH:mm"
@attribute grade{ 3, 1, 2 }
@attribute "fruit" {'red apple', pear, '?'}

@Data
"""
)
ROWS = """1.5,'O\\'Neil, 5% off','25 Mar 2020 at 18:30',1,'red apple'  % checked, isn't it
% between rows
 ? , "" , ? , 2 , pear

{0 4, 1 'a, b', 4 '?'}
{}
7\tAnn\t?\t?\tpear
%
"""


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_names_quotes_blanks_dates_and_sparse_rows_are_read(pack, tmp_path, monkeypatch):
    monkeypatch.setattr(arff, "_BLOCK_CELLS", 10)
    path = saved(tmp_path, pack((HEADER + ROWS).replace("\n", "\r\n").encode("utf-8-sig")))
    table = typed(path, target="fruit")
    assert table.frame.columns == ["price, in %", "seller", "sold", "grade", "fruit"]
    assert table.frame.rows() == [
        ("1.5", "O'Neil, 5% off", dt.datetime(2020, 3, 25, 18, 30), "1", "red apple"),
        (None, "", None, "2", "pear"),
        ("4", "a, b", None, "3", "?"),
        ("0", None, None, "3", "red apple"),
        ("7", "Ann", None, None, "pear"),
    ]
    assert list(table.kinds.values()) == ["numeric", "category", "date", "category", "category"]
    assert_same_inputs(table.predict(path), table.inputs)


def test_nominal_numbers_are_classes_and_match_those_of_a_csv(tmp_path):
    levels = ",".join(map(str, range(40)))
    rows = "".join(f"{at % 3},{at % 40}\n" for at in range(400))
    head = f"@relation r\n@attribute a {{0,1,2}}\n@attribute y {{{levels}}}\n@data\n"
    table = typed(saved(tmp_path, head + rows), target="y")
    assert len(table.target().classes) == 40
    assert_same_inputs(table.predict(saved(tmp_path, "a,y\n" + rows, "new")), table.inputs)
    as_amounts = typed(tmp_path / "table.csv", kinds={"a": "numeric"}, target="y")
    assert as_amounts.inputs.numbers[:3, 0].tolist() == [0, 1, 2]


def test_a_model_without_names_takes_attributes_in_order(tmp_path):
    batches = stream_table(saved(tmp_path, HEADER + ROWS), DataOptions(), list("12345"))
    assert pl.concat(batches).columns == list("12345")


START = "@relation r\n@attribute a numeric\n@attribute b date\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (START, "no @data"),
        (START + "@data\n", "no rows"),
        (START + "1,?\n", "Line 4 comes before @data"),
        (START + "@data\n1,?\n2\n", "Line 6 has 1 cells"),
        (START + "@data\n{2 5}\n", "Line 5 is not pairs"),
        (START + "@data\n1,?,{2}\n", "Line 5 ends in a row weight"),
        (START + "@data\n1,soon\n", "'b'.*'soon'"),
        (START + "@attribute bag relational\n", "'bag' is of type relational"),
    ],
    ids=range(8),
)
def test_a_broken_file_is_refused_with_its_cause(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        typed(saved(tmp_path, content))
