"""Headers, comments, sheets and encodings as people save them."""

import io

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from made_files import saved, typed

from fitwright.errors import InputError
from fitwright.io.read import stream_table
from fitwright.modalities.opening import open_source
from fitwright.recipe.data import DataOptions
from fitwright.recipe.keys import build
from fitwright.workflow.describe import inspect

ANSWERS = ["yes,no,up", "no,no,down", "no,yes,up", "yes,yes,down"] * 5


@pytest.mark.parametrize("header", [[], ["first,second,way"]])
@pytest.mark.parametrize("at", [1, 7, 19])
def test_a_ragged_line_among_words_is_read_or_refused_by_its_number(header, at, tmp_path):
    def table(line):
        return saved(tmp_path, "\n".join([*header, *ANSWERS[:at], line, *ANSWERS[at:]]))

    frame = typed(table("no,no,up,")).frame
    assert frame.shape == (21, 3)
    assert frame.columns == (header[0].split(",") if header else ["1", "2", "3"])
    for line in ("no,no", "no,no,up,up"):
        with pytest.raises(InputError, match=f"Line {len(header) + at + 1} has"):
            typed(table(line))


LEVELS = "".join(f"{2001 + at}  {at % 7:2}  {at * 1.5:6.2f}\n" for at in range(30))
PROSE = "".join(
    f"# {' '.join(['level', 'of', 'the', 'lake,'] * 3)[: 9 + at]}\n" for at in range(30)
)
NUMBERED, NAMED = ["1", "2", "3"], ["year", "day", "level"]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (PROSE + LEVELS, NUMBERED),
        (PROSE * 10 + LEVELS, NUMBERED),
        (PROSE.replace("# ", "% ") + LEVELS, NUMBERED),
        (PROSE.replace("# ", "// ") + "year day level\n" + LEVELS, NAMED),
        (PROSE + "# year day level\n" + LEVELS, NAMED),
        (PROSE + "# year day level\n# ---- --- -----\n#\n" + LEVELS, NAMED),
        (PROSE + "#   mean level\n#   (metres)\n" + LEVELS, NUMBERED),
        (PROSE + "# Use with care.\n" + LEVELS, NUMBERED),
        ('# Cite as "Lake\n# levels of old" if you like\nyear day level\n' + LEVELS, NAMED),
        ('# Cite as "Lake levels\nyear day level\n' + LEVELS, NAMED),
        ("year day level\n" + LEVELS.replace("2009", "# new gauge\n2009") + "# the end\n", NAMED),
        ("#levels of the lake\n#in metres\n" + LEVELS, NUMBERED),
        ("# day level\n" + LEVELS, ["#", "day", "level"]),
        (PROSE * 10 + "year;day;level\n" + "2001;1;2,5\n" * 30, NAMED),
    ],
    ids=range(14),
)
def test_comments_are_neither_rows_nor_names(content, names, tmp_path):
    path = saved(tmp_path, content)
    frame = typed(path, target=names[2]).frame
    assert (frame.columns, frame.height, frame[0, 0]) == (names, 30, "2001")
    assert typed(path).frame.equals(frame)
    assert next(stream_table(path, DataOptions(target=names[2]), names)).equals(frame)


def amounts(header, words=1, low=0, high=90):
    rng = np.random.default_rng(0)
    rows = [
        [f"place {at}"] * words
        + [f"{it:.1f}" for it in rng.uniform(low, high, len(header) - words)]
        for at in range(40)
    ]
    return "".join(",".join(row) + "\n" for row in [header, *rows])


@pytest.mark.parametrize(
    "periods",
    [
        ["1990", "1991", "1992", "1993"],
        ["2022", "2021"],
        ["1950", "1975", "2000", "2019*"],
        ["2021-11", "2021-12", "2022-01"],
        ["1/30/20", "1/31/20", "2/1/20"],
        ["400", "402.5", "405", "407.5", "410"],
    ],
    ids=lambda periods: periods[0],
)
@pytest.mark.parametrize("words", [[], ["place"]])
@pytest.mark.parametrize("target", [(), "2"])
def test_years_dates_and_even_steps_are_names(periods, words, target, tmp_path):
    path = saved(tmp_path, "Yields\n\n" + amounts([*words, *periods], len(words)))
    table = typed(path, target=target)
    assert (table.frame.columns, table.frame.height) == ([*words, *periods], 40)
    assert len(table.predict(path)) == 40


@pytest.mark.parametrize(
    "content",
    [
        amounts(["a", "1990", "45.5", "1992"]),
        amounts(["a", "1850", "1990"], high=3000),
        amounts(["a", "1", "2", "3"]),
        amounts(["a", "0", "0", "0", "0", "0"]),
        "".join(f"name {at},{1900 + at},{1905 + 2 * at}\n" for at in range(41)),
        "".join(f"name {at},2020-01-{at % 9 + 1:02},2020-02-01\n" for at in range(41)),
    ],
    ids=range(6),
)
def test_a_first_row_of_data_stays_data(content, tmp_path):
    frame = typed(saved(tmp_path, content)).frame
    assert (frame.columns[0], frame.height) == ("1", 41)


def test_years_without_values_are_names_too(tmp_path):
    rows = "".join(f"land {at},,{at}.5,..,{at * 7},\n" for at in range(30))
    frame = typed(saved(tmp_path, "land,1960,1961,2019,2020,\n" + rows)).frame
    assert (frame.columns, frame.height) == (["land", "1960", "1961", "2019", "2020"], 30)


def test_comments_above_one_column_are_no_rows(tmp_path):
    frame = typed(saved(tmp_path, "# Lake levels\n# in metres\n# level\n1.5\n2.5\n")).frame
    assert frame.to_dict(as_series=False) == {"level": ["1.5", "2.5"]}


def test_a_model_whose_file_had_no_header_still_reads_years_as_a_row(tmp_path):
    path = saved(tmp_path, amounts(["place", "1990", "1991"]))
    assert len(typed(path, header=0, target="3").predict(path)) == 41
    assert next(stream_table(path, DataOptions(target="3"), NUMBERED)).height == 41


def book(write):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as made:
        write(made)
    return buffer.getvalue()


def sheet_of(made, name, rows, top=0, left=0):
    sheet = made.add_worksheet(name)
    for at, row in enumerate(rows):
        sheet.write_row(top + at, left, row)
    return sheet


@pytest.mark.parametrize("hide", ["hide", "very_hidden"])
def test_a_hidden_sheet_is_read_only_by_name(hide, tmp_path):
    def write(made, shown):
        sheet_of(made, "shown", shown)
        getattr(sheet_of(made, "old", [["a", "b"], *[[5, 6]] * 9]), hide)()

    path = saved(tmp_path, book(lambda made: write(made, [["a", "b"], [1, 2]])))
    assert typed(path).frame.rows() == [(1, 2)]
    path = saved(tmp_path, book(lambda made: write(made, [])))
    with pytest.raises(InputError, match=r"'old'.*data\.sheet"):
        typed(path)
    assert typed(path, sheet="old").frame.height == 9


def test_a_merged_cell_fills_its_rows_and_a_merged_title_is_no_header(tmp_path):
    def write(made):
        rows = [["", "Size", "", ""], ["", "high", "wide", "deep"], *[["", 1, 2, 3]] * 5]
        sheet = sheet_of(made, "plots", rows, top=3, left=2)
        sheet.merge_range(1, 2, 2, 5, "Plots")
        sheet.merge_range(3, 2, 4, 2, "farm")
        sheet.merge_range(5, 2, 6, 2, "east")
        sheet.merge_range(8, 2, 9, 2, "west")

    frame = typed(saved(tmp_path, book(write))).frame
    assert frame.columns == ["farm", "high", "wide", "deep"]
    assert frame["farm"].to_list() == ["east", "east", None, "west", "west"]


@pytest.mark.parametrize("target", [(), "crop", "wide"])
@pytest.mark.parametrize("lower", [["high", "wide", "wet", "dry"], ["2018", "wide", "2020", "dry"]])
def test_a_header_of_two_rows_gives_the_lower_names_and_those_merged_down(lower, target, tmp_path):
    def write(made):
        rows = [["", *lower], *[["pq"[at % 2], at, 2.5, at % 3, 4, at + 0.5] for at in range(20)]]
        sheet = sheet_of(made, "plots", rows, top=1)
        for cells in ("A1:A2 farm", "B1:C1 Size", "D1:E1 Weather", "F1:F2 crop"):
            sheet.merge_range(*cells.split())

    path, names = saved(tmp_path, book(write)), ["farm", *lower, "crop"]
    frame = typed(path, target=target).frame
    assert (frame.columns, frame.height) == (names, 20)
    assert next(stream_table(path, DataOptions(target="crop"), names)).equals(frame)


@pytest.mark.parametrize("target", [(), "crop", "wide"])
def test_a_header_of_two_rows_is_read_from_text_too(target, tmp_path):
    rows = "".join(f"{'pq'[at % 2]},{at},2.5,3,4,5,{at}.5\n" for at in range(20))
    path = saved(tmp_path, "farm,Size,,,Weather,,crop\n,high,wide,deep,wet,dry,\n" + rows)
    frame = typed(path, target=target).frame
    assert (frame.columns, frame.height) == (
        ["farm", "high", "wide", "deep", "wet", "dry", "crop"],
        20,
    )
    upper = ["farm", "Size", "3", "4", "Weather", "6", "crop"]
    found = next(stream_table(path, DataOptions(target="crop"), upper))
    assert (found.columns, found.height) == (upper, 20)


def test_the_sheet_that_has_the_target_is_read_and_named(tmp_path):
    def write(made):
        sheet_of(made, "codes", [["code", "label"], *[[5, "five"]] * 50])
        sheet_of(made, "plots", [["size", "Crop"], [1, 2], [3, 4]])

    path = saved(tmp_path, book(write))
    opened = open_source(path, DataOptions(target="crop"))
    assert opened.source.height == 2 and "'plots', and not 'codes'" in opened.findings[0].message
    assert next(stream_table(path, DataOptions(target="Crop"), ["size", "Crop"])).height == 2
    with pytest.raises(InputError, match=r"'codes'.*no column 'crap'.*data\.sheet=plots"):
        typed(path, target="crap")
    assert not open_source(path, DataOptions(sheet="plots")).findings


def test_a_guessed_encoding_is_noted_until_one_is_named(tmp_path):
    path = saved(tmp_path, "town,n\nPlzeň,1\nBrno,2\n".encode("cp1250"))
    (finding,) = open_source(path, DataOptions()).findings
    assert "1252" in finding.message and "data.encoding=cp1250" in finding.fix
    opened = open_source(path, DataOptions(encoding="cp1250"))
    assert opened.source[0, 0] == "Plzeň" and not opened.findings


WORDS = {
    "cp1252": [
        *("£{}", "{}€", "€ {}", "{}\xa0€", "¥{}", "{}°", "{}°C", "{}µm", "{} µg/m³", "±{}", "{}½"),
        *("café", "é", "à|a", "–", "it’s|“so”", "£{}–£999", "£|££|£££", "€|€€", "Größe|Müller"),
        *("½|¼|¾", "Ærø|Þórður", "São João|Conceição", "£{}|{}°|{}µ|é", "©|®", "Nº {}", "§{}"),
    ],
    "cp1251": ["да|нет", "Москва|Казань", "м|ж|муж", "{} руб.", "{} кг|{}°", "Київ|Львів|Одеса"],
    "cp932": ["男|女", "東京|大阪", "はい|いいえ", "{}歳", "{}円|無料"],
    "cp949": ["남|여", "서울|부산", "{}원"],
    "gb18030": ["男|女", "北京|上海", "是|否"],
    "utf-8": ["£{}", "é", "да", "男", "{}€", "🙂"],
}


@pytest.mark.parametrize(
    ("encoding", "words"), [(name, it) for name, words in WORDS.items() for it in words]
)
def test_a_few_signs_among_many_digits_keep_their_encoding(encoding, words, tmp_path):
    forms = words.split("|")
    cells = [forms[at % len(forms)].format(at * 7.25) for at in range(300)]
    content = "what,n\n" + "".join(f"{cell},{at}\n" for at, cell in enumerate(cells))
    frame = open_source(saved(tmp_path, content.encode(encoding)), DataOptions()).source
    assert frame["what"].to_list() == cells


def used(path, **options):
    recipe = build({f"data.{key}": value for key, value in options.items()})
    return [it["name"] for it in inspect(path, recipe)["columns"] if it["used"]]


@pytest.fixture
def sampled():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.normal(size=900), "kind": np.repeat(list("pqr"), 300)})
    return frame[frame["size"] > 0.8]


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet", "to_excel"])
def test_an_unnamed_index_is_no_input_and_a_named_one_is(writer, sampled, tmp_path):
    path = tmp_path / "table.xlsx"
    for frame in (sampled, sampled.sample(frac=1, random_state=0), pd.concat([sampled] * 3)):
        getattr(frame, writer)(path)
        assert used(path, target="kind") == ["size"]
    getattr(sampled.rename_axis("depth"), writer)(path)
    assert sorted(used(path, target="kind")) == ["depth", "size"]


def test_an_unnamed_index_stays_for_an_option_or_a_model_that_names_it(sampled, tmp_path):
    index, path = "__index_level_0__", tmp_path / "table"
    sampled.to_parquet(path)
    assert typed(path, drop=index).options.drop == (index,)
    assert index in next(stream_table(path, DataOptions(), ["size", "kind", index]))
    sampled.to_csv(path)
    assert used(path, target="kind", kinds={"1": "numeric"}) == ["1", "size"]


def test_an_index_with_repeats_is_no_input_unless_the_advice_is_followed(sampled, tmp_path):
    sampled.sample(400, replace=True, random_state=0).to_csv(path := tmp_path / "table")
    assert used(path, target="kind") == ["size"]
    (finding,) = open_source(path, DataOptions()).findings
    assert finding.code == "unnamed-index" and '{"1": numeric}' in finding.fix
    assert not open_source(path, DataOptions(kinds={"1": "numeric"})).findings
    assert used(path, target="kind", kinds={"1": "numeric"}) == ["1", "size"]


def test_an_index_of_two_levels_or_one_saved_twice_is_no_input(sampled, tmp_path):
    pd.concat({3: sampled, 8: sampled}).assign(same=1).to_csv(path := tmp_path / "table")
    assert used(path, target="kind") == ["size"]
    pd.concat({"p": sampled, "q": sampled}, names=["side"]).to_csv(path)
    assert used(path, target="kind") == ["side", "size"]
    sampled.to_csv(path)
    pd.read_csv(path).to_csv(path)
    assert used(path, target="kind") == ["size"]


def test_a_first_column_of_fractions_or_of_a_table_without_names_is_an_input(tmp_path):
    rows = "".join(f"{at * 5 % 7},{at % 11}.5,k{at % 2}\n" for at in range(60))
    assert used(saved(tmp_path, rows), target="3") == ["1", "2"]
    content = ",size,kind\n" + rows.replace(",", ".25,").replace(".5.25", ".5")
    assert used(saved(tmp_path, content), target="kind") == ["1", "size"]


def test_an_unnamed_index_of_dates_is_noted_and_the_advice_reads_it(sampled, tmp_path):
    dated = sampled.set_axis(pd.date_range("2001", periods=len(sampled)))
    dated.to_parquet(path := tmp_path / "table")
    (finding,) = open_source(path, DataOptions()).findings
    assert "--time-column __index_level_0__" in finding.fix
    opened = open_source(path, DataOptions(time_column="__index_level_0__"))
    assert opened.source.width == 3 and not opened.findings


def test_a_frames_named_index_is_a_column_and_an_unnamed_one_is_not(sampled):
    def columns(frame):
        return open_source(frame, DataOptions()).source.to_dict(as_series=False)

    for drop in (True, False):
        assert columns(sampled.set_index("size", drop=drop)) == columns(sampled)
    assert columns(sampled.set_index("size", append=True)) == columns(sampled)
    assert list(columns(sampled)) == ["size", "kind"]


def test_a_named_index_that_pandas_saves_as_a_range_is_a_column(tmp_path):
    frame = pd.DataFrame({"yield": [1.5, 2.5, 4]}, pd.RangeIndex(1990, 2005, 5, name="year"))
    frame.to_parquet(path := tmp_path / "table")
    assert typed(path).frame["year"].to_list() == [1990, 1995, 2000]
