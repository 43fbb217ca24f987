"""The nine steps and the other commands, on each kind of data."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from cli.conftest import cli  # noqa: F401
from made_signals import images, long_table, sequences, series, step_labels
from PIL import Image
from report.test_page import browser, sticks_out, visit  # noqa: F401
from short_runs import as_options

from fitwright.report.summary import STEP_NAMES

SHORT = as_options(
    {"model.layers": [16], "validation.folds": 2, "train.epochs": 8, "train.batch_size": 16}
)
ALWAYS = {"Examples", "The worst mistakes"}
ALONG_TIME = ALWAYS | {"Gradient size along time"}


def image_folders():
    X, y = images(90)
    y = np.where(np.arange(90) % 3, y, "<b>either")
    for number, (image, label) in enumerate(zip(X, y, strict=True)):
        Path("images", label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image[..., 0]).save(Path("images", label, f"<i>{number}.png"))
    return ["images", "--set", "regularize.scaling=0.1"]


def steps_npz():
    X = sequences(80, ragged=False)[0]
    np.savez("steps.npz", X=X, y=np.array(step_labels(X)), lengths=np.arange(80) % 5 + 8)
    return ["steps.npz"]


def long_csv():
    table = long_table(80)
    table.with_columns(label=pl.col("level").mean().over("unit")).write_csv("long.csv")
    return ["long.csv", "--target", "label", "--sequence", "unit", "--set", "regularize.noise=0.1"]


def shops_csv():
    series().write_csv("shops.csv")
    return [
        "shops.csv",
        "--target",
        "sales",
        "--time-column",
        "day",
        "--horizon",
        4,
        "--group",
        "shop",
    ]


@pytest.mark.parametrize(
    ("make", "figures", "columns"),
    [
        (image_folders, ALWAYS | {"Augmented examples"}, ["file", "prediction"]),
        (steps_npz, ALONG_TIME, ["sequence", "step", "prediction"]),
        (long_csv, ALONG_TIME | {"Augmented examples"}, ["unit", "prediction"]),
        (
            shops_csv,
            ALONG_TIME | {"Forecasts against", "of each step ahead"},
            ["shop", "day", "steps_ahead"],
        ),
    ],
    ids=["images", "steps", "long", "forecast"],
)
def test_every_command(make, figures, columns, cli, visit):  # noqa: F811
    data, *options = make()
    ended = cli("run", data, *options, *SHORT, "--trials", 2, "--out", "run", "--json")
    assert ended.status == 0, ended.err
    summary = json.loads(ended.out)
    assert [step["name"] for step in summary["steps"]] == list(STEP_NAMES)
    assert not [it for it in summary["findings"] if it["severity"] == "error"]
    test, sign = summary["test"], 1 if summary["higher_is_better"] else -1
    assert sign * test["score"] > sign * test["baselines"]["constant"]

    page = visit(Path("run/report.html").resolve())
    captions = " ".join(page.locator("figcaption").all_inner_texts())
    assert all(title in captions for title in figures)
    assert not sticks_out(page) and not page.locator(".pictures i, .pictures b b").count()

    assert cli("predict", "run", data, "--out", "out.csv").status == 0
    assert pl.read_csv("out.csv").columns[: len(columns)] == columns
    scores = json.loads(cli("evaluate", "run", data, "--json").out)
    assert scores["rows"] > test["rows"] and len(scores.get("by_step", [0] * 4)) == 4
    assert cli("inspect", data, *options).status == 0
    assert cli("init", data, *options, "--out", "recipe.yaml").status == 0
    again = cli("run", data, "--recipe", "run/recipe.yaml", "--out", "again", "--json")
    assert json.loads(again.out)["test"]["score"] == pytest.approx(test["score"])


def test_classes_map_by_their_saved_names(cli):  # noqa: F811
    image_folders()
    shutil.copytree("images", "some", ignore=shutil.ignore_patterns("<b>either"))
    assert cli("train", "images", *SHORT, "--out", "run").status == 0
    assert cli("predict", "run", "some", "--out", "out.csv").status == 0
    found = pl.read_csv("out.csv")
    right = (found["file"].str.split("/").list.first() == found["prediction"]).mean()
    scores = json.loads(cli("evaluate", "run", "some", "--metric", "accuracy", "--json").out)
    assert scores["score"] == pytest.approx(right) and right > 0.7


def test_a_forecast_is_cross_validated_and_has_intervals(cli):  # noqa: F811
    options = [*shops_csv(), *SHORT, "--set", "train.loss=mixture"]
    assert len(json.loads(cli("cv", *options, "--json").out)["by_step"]) == 4
    assert cli("train", *options, "--out", "run").status == 0
    assert cli("predict", "run", "shops.csv", "--out", "out.csv").status == 0
    found = pl.read_csv("out.csv")
    assert found["day"].to_list() == [f"2021-06-{day}" for day in range(13, 17)] * 2
    assert (found["low"] < found["prediction"]).all() and (
        found["prediction"] < found["high"]
    ).all()
