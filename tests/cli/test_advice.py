"""Advice on data and options, applied: the same command, with the message's own options added."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from cli.advised import choices_in, without
from made_signals import series
from made_tables import days, subjects, table
from made_work import context_on

from fitwright.learners.network.runner import Runner
from fitwright.recipe.shorthands import with_shorthands
from fitwright.selection.search.plan import Plan
from fitwright.workflow import pipeline
from fitwright.workflow.context import RunContext
from fitwright.workflow.steps.data import audit

ROWS = 300
CLASSES, AMOUNTS = table(ROWS), table(ROWS, "regression")
PLACE = np.arange(ROWS)
WALK = np.random.default_rng(0).normal(size=ROWS + 2).cumsum()


def slipped(frame, column, *cells):
    text = frame[column].cast(pl.String)
    return frame.with_columns(text.scatter(range(5, 5 + len(cells)), cells))


LEAKY = AMOUNTS.with_columns(pl.col("y").alias("it's -y"), old=2 * pl.col("y"))
RARE = CLASSES.with_columns(y=PLACE % 20 == 0)
GRADES = AMOUNTS.with_columns(y=pl.col("y").rank("ordinal") % 4)
KEYED = CLASSES.with_columns(pl.Series("row: id", PLACE + 1000))
SUBJECTS = subjects().with_columns(fold=np.arange(240) % 3, ward=np.arange(240) % 20)
EXTREME = AMOUNTS.with_columns(AMOUNTS["y"].clone().scatter([3, 77], [1234.5, -812.0]))
CODED = AMOUNTS.with_columns(AMOUNTS["y"].clone().scatter([3, 9, 77], -999.0))
COPIED = pl.concat([CLASSES, CLASSES.head(90)])
CASED = slipped(CLASSES, "y", "Yes", "Yes")
SERIES = pl.DataFrame({"before": WALK[:-2], "last": WALK[1:-1], "y": WALK[2:]})
DATED = AMOUNTS.with_columns(
    days(60).gather(PLACE // 5), y=pl.col("y") + PLACE / 50, fold=PLACE % 3
).sample(fraction=1, shuffle=True, seed=0)
IN_ORDER = CLASSES.with_columns(
    x2=pl.col("x2") + np.repeat([0, 3, -2], 100), x3=pl.col("x3") + np.repeat([2, -2, 0], 100)
)
SALES = series(shops=1).rename({"sales": "y"})
HOURLY = AMOUNTS.with_columns(
    days(25).gather(PLACE // 12), hour=np.array([f"{2 * (k % 12):02}:00" for k in PLACE])
)
RESAMPLED = "--set validation.scheme=resample --set validation.repeats=3 --set validation.share=0.3"
FORECAST = "--time-column day --horizon 4"

# The code, the data, and the options in force.
FINDINGS = [
    ("target-leak", LEAKY, "--drop old"),
    ("target-leak", LEAKY, "--set 'data.drop=[old]'"),
    ("group-leak", SUBJECTS, ""),
    ("group-leak", SUBJECTS, "--group ward"),
    ("group-leak", SUBJECTS, "--set data.fold_column=fold"),
    ("group-leak", SUBJECTS, "--set data.fold_column=fold --set validation.scheme=column"),
    ("imbalance", RARE, "--metric accuracy --threshold 0.3"),
    ("guessed-task", GRADES, ""),
    ("identifier", KEYED, ""),
    ("identifier", KEYED, """--set 'data.kinds={"row: id": id}'"""),
    ("extreme-target", EXTREME, "--set data.not_missing=999"),
    ("similar-labels", CASED, ""),
    ("duplicate-rows", COPIED, "--set validation.group_duplicates=false"),
    ("time-order", SERIES, RESAMPLED),
    ("time-order", SERIES, "--set preset=textbook --set validation.detect_time=false"),
    ("time-order", DATED, ""),
    ("time-order", DATED, RESAMPLED),
    ("time-order", DATED, "--set data.fold_column=fold --set validation.scheme=column"),
    ("time-order", IN_ORDER, RESAMPLED),
]
# Words of the refusal, the data, and the options in force.
REFUSALS = [
    ("holds numbers", slipped(CLASSES, "x0", "about 3", "-", "it's low"), ""),
    ("holds numbers", slipped(AMOUNTS, "y", "lost"), "--task regression"),
    ("holds dates", slipped(DATED, "day", "soon"), ""),
    ("holds dates", slipped(DATED, "day", "soon"), "--time-column day"),
    ("holds words", slipped(GRADES, "y", "lost", "void"), "--task regression"),
    ("far from all", CODED, ""),
    ("far from all", CODED, "--set data.not_missing=9999"),
    ("read as codes", AMOUNTS, "--task regression --set 'data.kinds={y: category}'"),
    ("lists of tags", CLASSES.with_columns(y=np.tile(["a;b", "a", "b", "c", "a;c"], 60)), ""),
    ("different values", AMOUNTS, "--task classification"),
    ("rows later", DATED, f"--time-column day {RESAMPLED}"),
    ("needs --group", CLASSES, "--set validation.scheme=group"),
    ("needs classes", AMOUNTS, "--set validation.scheme=stratified"),
    ("Each fold trains", table(1500), "--set validation.scheme=leave_one_out"),
    ("put the rows in order", SALES, "--horizon 4"),
    ("Many rows share", HOURLY, FORECAST),
    ("too few to learn", SALES, "--time-column day --horizon 100"),
    ("too few to learn", SALES, "--time-column day --horizon 100 --window 150"),
    (
        "already chosen",
        CLASSES,
        "--set 'ensemble=[{share: 1}]' --set 'search.space.train.lr=[0.1, 0.01]'",
    ),
]


@pytest.fixture
def check(cli, monkeypatch):
    """`check`, cut down to the set-up of a whole run and step 1. Gives a refusal, or findings."""

    def first_step(request):
        problem, prepared = request.set_up(seal=True)
        Plan.of(problem, request.recipe)
        runner = Runner(problem, None)
        context = RunContext(runner, request.recipe, problem.resolve(request.recipe), 1, None, None)
        return {"findings": list(map(vars, audit(context, prepared.findings, "").findings))}

    monkeypatch.setattr(pipeline, "check", first_step)

    def call(*words, data="data.csv"):
        ended = cli("check", data, "--target", "y", "--json", *words)
        return ended.err if ended.status == 2 else json.loads(ended.out)["findings"]

    return call


def fixes(findings, code):
    assert isinstance(findings, list), findings
    return [it["fix"] for it in findings if it["code"] == code and choices_in(it["fix"])]


def is_accepted(outcome):
    assert isinstance(outcome, list), outcome
    return True


@pytest.mark.parametrize(("code", "frame", "options"), FINDINGS)
def test_the_options_in_a_fix_end_the_finding(check, code, frame, options):
    frame.write_csv("data.csv")
    words = shlex.split(options)
    (finding,) = [it for it in check(*words) if it["code"] == code]
    assert choices_in(finding["fix"])
    for choice in choices_in(finding["fix"]):
        # A note that says what is now done may take a warning's place.
        alike = [it for it in check(*words, *choice) if it["severity"] == finding["severity"]]
        assert not fixes(alike, code), choice


@pytest.mark.parametrize(("refusal", "frame", "options"), REFUSALS)
def test_the_options_in_a_refusal_end_it(check, refusal, frame, options):
    frame.write_csv("data.csv")
    words = shlex.split(options)
    message = check(*words)
    assert refusal in message
    choices = choices_in(message.partition(". ")[2])
    assert choices
    for choice in choices:
        assert is_accepted(check(*words, *choice))


@pytest.mark.parametrize(("code", "frame"), [("duplicate-rows", COPIED), ("time-order", SERIES)])
def test_a_safe_default_can_be_turned_off_and_on_again(check, code, frame):
    frame.write_csv("data.csv")
    first = check()
    (off,) = choices_in(*fixes(first, code))
    (on,) = choices_in(*fixes(check(*off), code))
    assert on != off and check(*off, *on) == first


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (SALES.with_columns(y=pl.col("y") > 24), f"{FORECAST} --window 8 --task classification"),
        (CLASSES, "--task regression"),
    ],
)
def test_leaving_out_what_a_refusal_names_ends_it(check, frame, options):
    frame.write_csv("data.csv")
    words = shlex.split(options)
    for name in re.findall(r"--[a-z-]+", check(*words).partition("leave out")[2]):
        words = without(words, name)
    assert is_accepted(check(*words))


def test_leaving_out_what_a_finding_names_ends_it(check):
    SALES.with_columns(promotion=2 * pl.col("y")).write_csv("data.csv")
    words = shlex.split(f"{FORECAST} --known-ahead promotion")
    ((name, _),) = choices_in(*fixes(check(*words), "target-leak"))
    assert not fixes(check(*without(words, name)), "target-leak")

    DATED.with_columns(shop=PLACE % 30).write_csv("data.csv")
    words = ["--time-column", "day", "--group", "shop"]
    (fix,) = [it["fix"] for it in check(*words) if it["code"] == "time-order"]
    assert all(it["code"] != "time-order" for it in check(*without(words, fix.split()[-1][:-1])))


@pytest.mark.parametrize(
    ("options", "unsaid"),
    [
        ("--task regression", "--missing"),  # No value would be left.
        ("--metric rmse", "--task"),
        ("--task classification --metric rmse", "--task"),
        ("--weight x0", "--"),  # A weight can be neither missing nor a code.
    ],
)
def test_a_refusal_names_no_option_that_would_not_end_it(check, options, unsaid):
    (slipped(CLASSES, "x0", "lost") if "x0" in options else CLASSES).write_csv("data.csv")
    message = check(*options.split())
    assert isinstance(message, str) and unsaid not in message


@pytest.mark.parametrize(
    "key", ["train.class_weight=balanced", "validation.scheme=stratified", "calibrate=true"]
)
def test_no_other_task_is_advised_where_a_key_needs_this_one(check, key):
    GRADES.write_csv("data.csv")
    assert not fixes(check("--set", key), "guessed-task")
    assert isinstance(check("--set", key, "--task", "regression"), str)


def test_no_metric_is_advised_beside_a_function():
    context = context_on(RARE, {}, metric=lambda y, predicted, weights: 0.0)
    (finding,) = [it for it in audit(context, [], "").findings if it.code == "imbalance"]
    assert not finding.fix


def test_advice_adds_to_what_a_recipe_file_gives(check):
    frame = slipped(slipped(LEAKY, "x0", "lost", "void"), "x1", "low")
    frame.with_columns(serial=PLACE + 1000).write_csv("data.csv")
    Path("own.yaml").write_text("data: {drop: old, missing: [lost], kinds: {x1: category}}")
    words = ["--recipe", "own.yaml"]
    words += choices_in(check(*words))[0]
    for code in ("target-leak", "identifier"):
        words += choices_in(*fixes(check(*words), code))[0]
        assert not fixes(check(*words), code)
    assert fixes(check(*words, "--set", "data.drop=[]"), "target-leak")
    assert "'x1' holds numbers" in check(*words, "--set", "data.kinds={}")


def test_a_keyword_adds_to_a_recipe_as_its_option_does():
    values = with_shorthands({"data.drop": "a", "seed": 1}, {"drop": ("b", "a"), "seed": 2})
    assert values == {"data.drop": ["a", "b"], "seed": 2}


@pytest.mark.parametrize("hidden", [False, True])
def test_the_advised_sheet_is_read(check, hidden):
    with xlsxwriter.Workbook("data.xlsx") as book:
        if hidden:
            book.add_worksheet("cover")
        for name in ("Q1 #2, north", "2024"):
            sheet = book.add_worksheet(name)
            for row, cells in enumerate([CLASSES.columns, *CLASSES.head(60).rows()]):
                sheet.write_row(row, 0, cells)
            if hidden:
                sheet.hide()
    (choice,) = choices_in(check(data="data.xlsx"))
    assert is_accepted(check(*choice, data="data.xlsx"))


@pytest.mark.parametrize(
    ("cells", "other"),
    [
        ([f"{k % 12 + 1:02}/{k // 12 % 12 + 1:02}/2020" for k in range(60)], "false"),
        ([f"{k % 9 + 1},{k + 101}" for k in range(60)], "comma"),
    ],
)
def test_either_answer_settles_an_ambiguous_column(check, cells, other):
    pl.DataFrame({"x": cells, "z": PLACE[:60] % 7, "y": CLASSES["y"][:60]}).write_csv("data.csv")
    ((name, setting),) = choices_in(message := check())
    assert message.strip().endswith(f" or {other}.")
    assert is_accepted(check(name, setting))
    assert is_accepted(check(name, f"{setting.partition('=')[0]}={other}"))


def test_the_advised_encoding_is_read(check):
    rows = "".join(f"{k % 7},{k % 2}\n" for k in range(60))
    Path("data.csv").write_bytes(f"x,y\n{rows}".encode() + "café,1\n".encode("cp1252"))
    (choice,) = choices_in(check("--set", "data.encoding=utf-8"))
    assert is_accepted(check(*choice))


@pytest.mark.parametrize(
    "options", ["--window 8", "--window 8 --time-column day", "--set data.kind=forecast"]
)
def test_a_refusal_names_all_that_a_forecast_still_needs(check, options):
    SALES.write_csv("data.csv")
    words, values = options.split(), {"--horizon": 4, "--time-column": "day"}
    named = re.findall(r"--[a-z-]+", check(*words))
    assert not set(named) & set(words)
    assert is_accepted(check(*words, *(word for name in named for word in (name, values[name]))))


@pytest.mark.parametrize("option", ["--metric=rmse", "--set=train.loss=squared"])
def test_each_metric_or_loss_that_is_offered_is_accepted(check, option):
    words = ["--task", "classification"]
    offered = re.search(r"Choose from (.*)\.", check(*words, option))[1].split(", ")
    for name in offered:
        assert is_accepted(check(*words, f"{option.rpartition('=')[0]}={name}"))


def test_the_advised_header_is_read(check):
    CLASSES.write_csv("data.csv")
    (choice,) = choices_in(check("--set", "data.header=0"))
    assert is_accepted(check("--set", "data.header=0", *choice))
