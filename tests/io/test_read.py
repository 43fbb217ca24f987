import bz2
import csv
import datetime as dt
import gzip
import io
import json
import lzma
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from made_files import assert_same_inputs, saved, typed

from fitwright import limits
from fitwright.errors import InputError
from fitwright.io import delimited, memory, read
from fitwright.io.read import read_table, stream_table
from fitwright.recipe.data import DataOptions

HEADER = ["city", "day", "price", "count", "label"]
ROWS = [
    ["Zürich", "2020-03-25", "1234.5", "3", "yes"],
    ["Köln", "2020-03-02", "12.25", "4000", "no"],
    ["Genève", "2021-01-02", "-7.5", "5", "yes"],
    ["Köln", "2021-11-12", "0.125", "17", "no"],
    ["Zürich", "2019-07-04", "88.5", "5", "no"],
]


def text(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


def respelt(column, spell, separator=";"):
    rows = [[spell(cell) if at == column else cell for at, cell in enumerate(row)] for row in ROWS]
    return text([HEADER, *rows], separator)


def dates(form):
    return respelt(1, lambda cell: dt.date.fromisoformat(cell).strftime(form))


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", content)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return buffer.getvalue()


def parquet(rows):
    buffer = io.BytesIO()
    pl.DataFrame(rows, schema=HEADER, orient="row").write_parquet(buffer)
    return buffer.getvalue()


CLEAN = text([HEADER, *ROWS])
NATIVE = [[a, dt.date.fromisoformat(b), float(c), int(d), e] for a, b, c, d, e in ROWS]
GERMAN = str.maketrans(",.", ".,")
FORMS = {
    "tabs": text([HEADER, *ROWS], "\t"),
    "pipes": text([HEADER, *ROWS], "|"),
    "spaces": text([HEADER, *ROWS], " "),
    "aligned": text([[cell.rjust(12) for cell in row] for row in [HEADER, *ROWS]], ""),
    "padded": text([HEADER, *ROWS], " , "),
    "quoted": text([[f'"{cell}"' for cell in row] for row in [HEADER, *ROWS]], ", "),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": text([HEADER, *ROWS], "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(CLEAN),
    "title": "Sales by city, spring\n\n" + CLEAN,
    "padded title": "Sales,,,,\nExported,2024-01-31,,,\n,,,,\n" + CLEAN,
    "comments": "# a, b, c, d, e\n;;; it's old\n" + CLEAN + "# end\n",
    "commented header": "# " + CLEAN,
    "sep line": "sep=;\n" + text([HEADER, *ROWS], ";"),
    "group names": "where,,money,,\n" + CLEAN,
    "units": text([HEADER, ["", "", "EUR", "pieces", ""], *ROWS]),
    "one unit": text([HEADER, ["", "", "$", "-", ""], *ROWS]),
    "padded with NUL": CLEAN.replace("Köln", "Köln\0", 1),
    "blank lines": CLEAN.replace("\n", "\n\n") + "  \n",
    "empty rows below": CLEAN + ",,,,\n" * 3,
    "empty columns": text([["", *row, "", ""] for row in [HEADER, *ROWS]]),
    "trailing comma on data": text([HEADER, *([*row, ""] for row in ROWS)]),
    "decimal comma": respelt(2, lambda cell: cell.replace(".", ",")),
    "thousands": respelt(3, lambda cell: f"{int(cell):,}"),
    "german": respelt(2, lambda cell: f"{float(cell):,}".translate(GERMAN)).replace(
        "4000", "4.000"
    ),
    "french": respelt(2, lambda cell: f"{float(cell):_} €".translate(GERMAN).replace("_", "\xa0")),
    "dollars": respelt(2, lambda cell: f"${float(cell):,}".replace("$-7.5", "($7.5)")),
    "percent": respelt(2, lambda cell: f"{100 * float(cell):g}%"),
    "day first": dates("%d/%m/%Y"),
    "month first": dates("%m/%d/%y"),
    "dotted": dates("%d.%m.%Y 00:00"),
    "month names": dates("%B %d, %Y"),
    "short month names": dates("%d-%b-%y"),
    "zoned": dates("%Y-%m-%dT02:00:00+02:00"),
    "midnight": dates("%a, %d %b %Y 12:00 AM"),
    "json lines": "".join(
        json.dumps(dict(zip(HEADER, row, strict=True)), default=str) + "\n" for row in NATIVE
    ),
    "commented json": "// exported\n"
    + "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in ROWS),
    "workbook": workbook(Notes=[["About"]], Data=[[], ["Sales"], HEADER, *NATIVE]),
    "parquet": parquet(NATIVE),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return typed(saved(tmp_path_factory.mktemp("clean"), CLEAN), target="label")


def test_a_clean_file_has_the_values_written(clean):
    assert list(clean.kinds.values()) == ["category", "date", "numeric", "numeric", "category"]
    midnight = dt.datetime(2020, 3, 25, tzinfo=dt.UTC).timestamp()
    assert clean.inputs.numbers[0].tolist() == [midnight, 1234.5, 3]
    assert clean.inputs.codes[:, 0].tolist() == [3, 2, 1, 2, 3]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file_in_training_and_prediction(form, clean, tmp_path):
    path = saved(tmp_path, FORMS[form], "table [1].dat")
    other = typed(path, target="label")
    assert other.kinds == clean.kinds
    assert other.schema.categories[0].levels == ("Genève", "Köln", "Zürich")
    assert other.target().classes == ("no", "yes")
    assert_same_inputs(other.inputs, clean.inputs)
    assert_same_inputs(clean.predict(path), clean.inputs)
    assert_same_inputs(other.predict(saved(tmp_path, CLEAN)), clean.inputs)


WORDS = st.text('abü ,;|"\n\t#', max_size=6).map(lambda middle: f"x{middle}z")
AMOUNTS = st.integers(-(10**9), 10**9).map(lambda cents: cents / 100)


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(
    rows=st.lists(st.tuples(WORDS, AMOUNTS, st.none() | st.integers(0, 10**7)), min_size=2),
    order=st.permutations(range(3)),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from(["", "Report\n\n", "# made by hand\n"]),
    grouping=st.sampled_from(["", ","]),
    marks=st.sampled_from([{}, GERMAN]),
    blank=st.sampled_from(["", "NA", "?"]),
)
def test_random_tables_come_back_from_any_dialect(
    tmp_path_factory,
    rows,
    order,
    separator,
    quoting,
    line_end,
    encoding,
    title,
    grouping,
    marks,
    blank,
):
    rows = [("xz", 0.25, 1), *rows, ("zx", 0.5, 2)]
    spelt = [("word", "amount", "count")] + [
        (
            word,
            f"{amount:{grouping}.2f}".translate(marks),
            blank if count is None else f"{count:{grouping}}".translate(marks),
        )
        for word, amount, count in rows
    ]
    buffer = io.StringIO(newline="")
    writer = csv.writer(buffer, delimiter=separator, quoting=quoting, lineterminator=line_end)
    writer.writerows([row[at] for at in order] for row in spelt)
    path = saved(tmp_path_factory.getbasetemp(), (title + buffer.getvalue()).encode(encoding))
    table = typed(path, kinds={"word": "category"})
    words, amounts, counts = zip(*rows, strict=True)
    assert tuple(table.frame["word"]) == words
    found = dict(zip([c.name for c in table.schema.numbers], table.inputs.numbers.T, strict=True))
    np.testing.assert_array_equal(found["amount"], amounts)
    np.testing.assert_array_equal(found["count"], np.array(counts, dtype=float))


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1.5,2,a\n2.5,3,b\n", ["1", "2", "3"], 2),
        ("a,b,x\nb,a,y\na,b,x\n", ["1", "2", "3"], 3),
        ("cap,stem\nred,long\nred,short\n", ["cap", "stem"], 2),
        ("a,a,A,a_2,\n1,2,3,4,5\n", ["a", "a_3", "A", "a_2", "5"], 1),
        ("x,y\n\nlow,1,2\nhigh,3,4\n", ["1", "x", "y"], 2),
        (",0,1,2\n0,0.5,1.5,1\n1,2.5,3.5,0\n", ["1_2", "0", "1", "2"], 2),
        ("id,2019,2020\n1,5,6\n2,7,8\n", ["id", "2019", "2020"], 2),
        ("x\n1\n2\n", ["x"], 2),
        ("#,x\n1,5\n2,6\n", ["#", "x"], 2),
        ("tag,x\n#a,5\n#b,6\n", ["tag", "x"], 2),
        ("%,5\n%,6\nkg,7\nkg,8\n", ["1", "2"], 4),
        ("#a,5\nb,6\nc,7\n", ["1", "2"], 3),
        ("?,?,?,a\n1,2,3,b\n4,5,6,a\n", ["1", "2", "3", "4"], 3),
        ("1,5;2,5;3\n2,25;3,5;4\n7,5;1,25;4\n", ["1", "2", "3"], 3),
        ("x y z\n1,5 2,5 3\n2,25 3,5 4\n", ["x", "y", "z"], 2),
        ('size,x\n5" nail,1\n6" nail,2\n', ["size", "x"], 2),
        ("shop,x\na,1\nb,2\nTotal,3\n", ["shop", "x"], 2),
        ("cover,x\ntotal,1\npart,2\ntotal,3\n", ["cover", "x"], 3),
        ("cover,x\npart,1\npart,2\ntotal,7\n", ["cover", "x"], 3),
    ],
)
def test_header_and_rows_are_found(content, names, rows, tmp_path):
    frame = typed(saved(tmp_path, content)).frame
    assert (frame.columns, frame.height) == (names, rows)


def test_options_settle_the_header_and_the_separator(tmp_path):
    path = saved(tmp_path, "400;410\n1,5;2\n3,5;4\n")
    assert typed(path, header=1, separator="semicolon").frame.columns == ["400", "410"]
    assert typed(path, target="410").frame.columns == ["400", "410"]
    assert typed(path, header=0, target=2).options.target == ("2",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\n" + "1,2,3\n" * 5 + "1,2,3,4\n", "Line 7 has 4 cells"),
        ("a,b,c\n" + "1,2,3\n" * 2 + "1,2,3,4\n" * 9, "Line [24] has"),
        ("a,b,c\n" + "1,2,3\n" * 300 + "1,3\n4,5,6\n", "Line 302 has 2 cells"),
        ("a,b,c\n" + "1,2,3\n" * 300 + '"1,2",3\n', "Line 302 has 2 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n4,w\n', "Line 3 has a quote"),
        ('a,b\n1,x\n2,"y\n3,z\n4,"w"\n5,v\n', "Line 3 has a quote"),
        ("", "empty"),
        ("a,b\n", "no rows"),
        (gzip.compress(CLEAN.encode())[:-20], "cut short"),
        (parquet(NATIVE)[:-20], "damaged"),
        (workbook(a=[HEADER, *NATIVE])[:-40], "damaged"),
        (workbook(a=[HEADER, *NATIVE], b=[HEADER, *NATIVE[:3]]), "data.sheet"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "is not"),
        ('{"a": 1}\n{"a": \n', "Line 2 is not a JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "file",
)
def test_a_broken_file_is_refused_with_its_cause(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        typed(saved(tmp_path, content))


def test_an_option_names_a_column_in_any_case_unless_that_is_ambiguous(tmp_path):
    path = saved(tmp_path, "Label,aB,Ab\nx,1,2\ny,3,4\n")
    assert typed(path, target="label").options.target == ("Label",)
    with pytest.raises(InputError, match="no column 'ab'"):
        typed(path, target="ab")


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        typed(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        typed(tmp_path)


def test_an_accent_far_down_decides_the_encoding(tmp_path):
    content = "town,x\n" + "Bern,1\n" * 50_000 + "Besançon,2\n"
    assert typed(saved(tmp_path, content.encode("cp1252"))).frame["town"][-1] == "Besançon"


@pytest.mark.parametrize("late", ["0.5", "", "?", "$2.5", '"1,234.5"'])
def test_a_large_file_reads_as_a_small_one_whatever_comes_late(late, tmp_path, monkeypatch):
    rows = [f"{number}.25,{number % 7},{number % 2}.50\n" for number in range(600)]
    path = saved(tmp_path, "x,code,y\n" + "".join(rows) + f"{late},007,1.50\n")
    small = typed(path, target="y")
    monkeypatch.setattr(read, "_LARGE_BYTES", 0)
    monkeypatch.setattr(delimited, "_HEAD_CHARACTERS", 1000)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1000)
    large = typed(path, target="y")
    assert large.frame["x"].dtype == (pl.Float64 if late in ("0.5", "") else pl.String)
    assert (large.schema, large.target()) == (small.schema, small.target())
    assert_same_inputs(large.inputs, small.inputs)


def test_quoted_line_breaks_survive_block_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_HEAD_CHARACTERS", 40)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 50)
    rows = [(str(number), "two\nlines" if number % 3 else "one") for number in range(200)]
    content = "n,note\n" + "".join(f'{number},"{note}"\n' for number, note in rows)
    batches = list(stream_table(saved(tmp_path, content), DataOptions(), ["n", "note"]))
    assert len(batches) > 20
    assert pl.concat(batches).rows() == rows
    with pytest.raises(InputError, match=f"Line {content.count(chr(10)) + 1} "):
        typed(saved(tmp_path, content + "1,2,3\n"))


@pytest.mark.parametrize(
    ("names", "target", "content", "expected"),
    [
        ("x c y", "y", "c,x\nred,1\n", [{"c": "red", "x": "1"}]),
        ("x c y", "y", "1,red\n", [{"x": "1", "c": "red"}]),
        ("1 2 3", "1", "5,red\n", [{"2": "5", "3": "red"}]),
        ("1 2 3", "1", "a,b,c\n", [{"1": "a", "2": "b", "3": "c"}]),
        ("1 x y", "1", "x,y\n5,6\n", [{"x": "5", "y": "6"}]),
        ("0 1 2", "2", "0,1\n5.5,6\n", [{"0": "5.5", "1": "6"}]),
        ("x y", "y", "x\n1\n\n2\n", [{"x": "1"}, {"x": None}, {"x": "2"}]),
        ("x y", "y", "x\nNew York\nSan Jose\n", [{"x": "New York"}, {"x": "San Jose"}]),
        ("x c y", "y", "x,c\n,\n", [{"x": None, "c": None}]),
        ("x c y", "y", "x,c\n,\n\n1,a\n,\n,\n", [{"x": None, "c": None}, {"x": "1", "c": "a"}]),
    ],
)
def test_a_prediction_file_keeps_its_rows_and_names(names, target, content, expected, tmp_path):
    batches = stream_table(saved(tmp_path, content), DataOptions(target=target), names.split())
    assert pl.concat(batches).to_dicts() == expected


def test_a_prediction_file_without_header_must_have_the_training_width(tmp_path):
    with pytest.raises(InputError, match="no header"):
        list(stream_table(saved(tmp_path, "1,2\n"), DataOptions(target="4"), list("1234")))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: "a," * limits.MAX_COLUMNS + "a\n" + "1," * limits.MAX_COLUMNS + "1\n", "columns"),
        (lambda: "a,b\n" + "1,x\n" * 300 + "2," + "x" * (limits.MAX_CELL_CHARACTERS + 1), "cell"),
        (lambda: "x" * (limits.MAX_LINE_CHARACTERS + 2**21), "line"),
    ],
)
def test_input_past_a_limit_is_refused(content, message, tmp_path):
    with pytest.raises(InputError, match=f"{message}.*limit"):
        read_table(saved(tmp_path, content()), DataOptions())


def test_size_limits_count_uncompressed_bytes_and_spare_prediction(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TABLE_BYTES", 100_000)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 1000)
    path = saved(tmp_path, gzip.compress(b"a,b\n" + b"1,2\n" * 50_000))
    with pytest.raises(InputError, match="uncompressed"):
        typed(path)
    assert sum(map(len, stream_table(path, DataOptions(), ["a", "b"]))) == 50_000
    with pytest.raises(InputError, match="uncompressed"):
        typed(saved(tmp_path, FORMS["workbook"]))


@pytest.mark.parametrize("form", ["tabs", "parquet", "workbook", "json lines"])
def test_a_table_too_large_for_memory_is_refused(form, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "memory_bytes", lambda: 500)
    with pytest.raises(InputError, match="memory"):
        typed(saved(tmp_path, FORMS[form]))
