"""Lists and objects in cells, JSON arrays, and folders of Parquet files."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from made_files import assert_same_inputs, saved, typed

from fitwright import limits
from fitwright.errors import InputError
from fitwright.io import json_lines, parquet
from fitwright.io.frames import as_frame
from fitwright.io.read import stream_table
from fitwright.modalities.opening import holds_a_table, open_source
from fitwright.recipe.data import DataOptions

RECORDS = [
    {
        "v": None if at % 9 == 0 else [at / 4, at % 3 + 0.5],
        "user": None if at < 5 else {"town": "ab"[at % 2], "size": {"box": [at % 4, at % 5]}},
        "tags": [f"t{at}"] * (at % 3 + 1),
        "y": at % 2,
    }
    for at in range(40)
]
NAMES = ["v[0]", "v[1]", "user.town", "user.size.box[0]", "user.size.box[1]", "tags", "y"]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def written(records, folder):
    pl.DataFrame(records).write_parquet(folder / "table")
    return folder / "table"


def with_arrays(records, folder):
    return pd.read_parquet(written(records, folder))


FORMS = {
    "json lines": lambda records, folder: saved(folder, lines(records)),
    "lines with commas": lambda records, folder: saved(folder, lines(records).replace("\n", ",\n")),
    "json array": lambda records, folder: saved(folder, json.dumps(records)),
    "indented array": lambda records, folder: saved(folder, json.dumps(records, indent=2) + "\n"),
    "parquet": written,
    "polars": lambda records, folder: pl.DataFrame(records),
    "pandas": lambda records, folder: pd.DataFrame(records),
    "pandas of arrays": with_arrays,
    "as estimators pass it on": lambda records, folder: as_frame(pd.DataFrame(records)),
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(json_lines, "BLOCK_CHARACTERS", 150)
    monkeypatch.setattr(parquet, "_BATCH_CELLS", 60)


def opened(data, **options):
    return typed(open_source(data, DataOptions(**options)).source, **options)


def asked(table, data):
    if isinstance(data, pl.DataFrame | pd.DataFrame):
        return table.schema.inputs(open_source(data, table.options, table.schema).source)
    parts = list(map(table.schema.inputs, stream_table(data, table.options, table.frame.columns)))
    return type(parts[0]).joined(parts)


@pytest.mark.parametrize("form", FORMS)
def test_lists_of_one_length_and_objects_are_spread_alike_in_every_form(form, tmp_path):
    plain = opened(pl.DataFrame(RECORDS), target="y")
    data = FORMS[form](RECORDS, tmp_path)
    table = opened(data, target="y")
    assert table.frame.columns == NAMES
    assert [column.name for column in table.schema.columns if not column.used] == ["tags", "y"]
    assert table.inputs.numbers[7].tolist() == [1.75, 1.5, 3, 2]
    assert np.isnan(table.inputs.numbers[0]).all()
    assert_same_inputs(table.inputs, plain.inputs)
    assert_same_inputs(asked(plain, data), plain.inputs)
    for row in (0, 7):
        alone = asked(plain, FORMS[form](RECORDS[row : row + 1], tmp_path))
        assert_same_inputs(alone, plain.inputs.take(np.array([row])))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("cell", [[1.0], [1.0, 2.0, 3.0], "[1, 2]"])
def test_a_list_of_another_length_is_refused_unless_it_was_dropped(form, cell, tmp_path):
    data = FORMS[form]([RECORDS[7] | {"v": cell}], tmp_path)
    with pytest.raises(InputError, match=r"'v' held a list of 2|needs 'v\[0\]', a part of"):
        asked(opened(pl.DataFrame(RECORDS), target="y"), data)
    assert len(asked(opened(pl.DataFrame(RECORDS), target="y", drop="V"), data)) == 1


def test_an_absent_key_is_blank_and_an_absent_column_is_named(tmp_path):
    table = opened(pl.DataFrame(RECORDS), target="y")
    found = asked(table, saved(tmp_path, lines([{"v": [], "user": {"town": "b", "new": 1}}])))
    assert np.isnan(found.numbers).all()
    assert found.codes.tolist() == table.inputs.codes[[7]].tolist()
    with pytest.raises(InputError, match=r"no column 'user\.town'"):
        asked(table, saved(tmp_path, lines([{"v": [1, 2]}])))


def test_embeddings_are_spread_from_arrays():
    matrix = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32)
    for frame in (pd.DataFrame({"v": list(matrix)}), pl.DataFrame({"v": matrix})):
        np.testing.assert_array_equal(opened(frame).inputs.numbers, matrix)


@pytest.mark.parametrize(
    "cells",
    [
        [[1, 2]] * 50 + [[1]],
        ["none"] * 50 + [[1, 2]],
        [{"a": 1}] * 50 + [[1]],
        [{f"key {at}": 1} for at in range(200)],
        [[], {}],
    ],
    ids=["ragged at the end", "words", "mixed", "a map", "empty"],
)
def test_what_has_no_one_shape_stays_one_column(cells, tmp_path):
    frame = opened(saved(tmp_path, lines({"v": cell, "y": 1} for cell in cells))).frame
    assert (frame.schema, frame.height) == ({"v": pl.String, "y": pl.String}, len(cells))


def test_a_part_never_takes_the_name_of_another_column():
    assert opened(pl.DataFrame({"a": [{"b": 1}], "a.b": [2]})).frame.columns == ["a", "a.b"]


def test_a_plain_column_is_not_taken_for_the_whole_of_a_dotted_name():
    table = typed({"x": [1.5, 2.5], "price.log": [0.5, 1.5]}, target="price.log")
    assert asked(table, pl.DataFrame({"x": [3.5], "price": [7]})).numbers.tolist() == [[3.5]]


def test_a_model_that_read_lists_as_words_still_does(tmp_path):
    table = typed({"v": ["['a']", "['b']"] * 2})
    for data in (pd.DataFrame({"v": [["b"]]}), saved(tmp_path, lines([{"v": ["b"]}]))):
        assert asked(table, data).codes.tolist() == [[2]]


def test_an_option_names_all_parts_or_is_told_to_name_one():
    frame = pl.DataFrame(RECORDS)
    assert opened(frame, target="v").options.target == ("v[0]", "v[1]")
    assert opened(frame, drop="user.size").options.drop == ("user.size",)
    assert opened(frame, kinds={"v": "category"}).kinds["v[1]"] == "category"
    for key in ("target", "group"):
        with pytest.raises(InputError, match=r"3 columns, from 'user\.town'.*Name one"):
            opened(frame, **{key: "user"})
        assert "user.town" in getattr(opened(frame, **{key: "user.town"}).options, key)


def test_spreading_keeps_to_the_limit_on_columns(monkeypatch):
    monkeypatch.setattr(limits, "MAX_COLUMNS", 5)
    with pytest.raises(InputError, match="limit"):
        opened(pl.DataFrame(RECORDS))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[]", "no rows"),
        ('[{"a": 1}, {"a": 2', "Item 2 .* not a whole object"),
        ('[{"a": 1},', "never closed"),
        ("[[1, 2], [3, 4]]", "Item 1 .*records"),
        ('[{"a": 1}]\n[{"a": 2}]', "goes on after"),
        ('{\n"a": {"0": 1, "1": 2}\n}', "records"),
    ],
)
def test_json_that_is_not_records_is_refused(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        typed(saved(tmp_path, content))


def test_the_keys_of_a_partitioned_folder_are_columns(tmp_path):
    keys = {"month": [2, 2, 10, 10], "shop": ["007", "a/b", "7", None]}
    pl.DataFrame(keys | {"x": [1.5, 2.5, 3.5, 4.5]}).to_pandas().to_parquet(
        tmp_path, partition_cols=list(keys)
    )
    saved(tmp_path, "", "_SUCCESS")
    saved(tmp_path, "About", "README.md")
    table = opened(tmp_path)
    assert table.frame.columns == ["x", "month", "shop"]
    assert table.frame.rows() == [
        (1.5, "2", "007"),
        (2.5, "2", "a/b"),
        (3.5, "10", "7"),
        (4.5, "10", None),
    ]
    assert holds_a_table(tmp_path)
    assert_same_inputs(asked(table, tmp_path), table.inputs)


def test_parts_may_differ_in_their_types_and_order(tmp_path):
    pl.DataFrame({"a": [1], "b": [None]}).write_parquet(tmp_path / "part-9")
    pl.DataFrame({"b": ["x"], "a": [2.5]}).write_parquet(tmp_path / "part-10")
    assert opened(tmp_path).frame.rows() == [(1, None), (2.5, "x")]


@pytest.mark.parametrize(
    ("other", "column", "message"),
    [
        ("test.parquet", "a", "training rows and test rows"),
        ("shops.parquet", "b", "not parts of one table"),
        ("more.csv", None, "not Parquet"),
        ("_delta_log", None, "Delta"),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused(other, column, message, tmp_path):
    pl.DataFrame({"a": [1]}).write_parquet(tmp_path / "train.parquet")
    if column:
        pl.DataFrame({column: [2]}).write_parquet(tmp_path / other)
    else:
        saved(tmp_path, "a\n2\n", other)
    with pytest.raises(InputError, match=message):
        opened(tmp_path)
    assert opened(tmp_path / "train.parquet").frame.rows() == [(1,)]


def test_a_folder_of_images_may_hold_a_parquet_file(tmp_path):
    pl.DataFrame({"a": [1]}).write_parquet(tmp_path / "labels.parquet")
    (tmp_path / "cats").mkdir()
    saved(tmp_path / "cats", "", "1.png")
    assert not holds_a_table(tmp_path)
