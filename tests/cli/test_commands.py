import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from short_runs import NEW_ROWS, RATES, ROWS, SHORT, as_options, contents, journal, python, short
from sklearn.metrics import roc_auc_score

import fitwright
from fitwright.cli import main

DATA = ["data.csv", "--target", "y"]
QUICK = [*DATA, *as_options(SHORT)]
SPACE = RATES | {"train.epochs": [4, 5]}
BLEND = short(search__space=SPACE, search__method="random", search__trials=6, search__ensemble=3)
STEPS = ["data", "network", "baselines", "first-epochs", "overfit"]
STEPS += ["regularize", "search", "final-fit", "test"]
FILES = ["summary.json", "recipe.yaml", "model.safetensors"]
FILES += ["report.html", "trials.jsonl", "tensorboard"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    home = tmp_path_factory.mktemp("finished")
    ROWS.write_csv(home / "data.csv")
    words = ["run", home / "data.csv", "--target", "y", "--trials", 3, "--out", home / "run"]
    assert main([*map(str, words), *as_options(SHORT)]) == 0
    return home / "run"


def answer(ended):
    assert ended.status == 0, ended.err
    return json.loads(ended.out)


def probabilities(model):
    return fitwright.load(model).predict_proba(NEW_ROWS)


def test_run_leaves_the_folder_and_summary_that_scripts_rely_on(finished):
    assert set(FILES) <= {path.name for path in finished.iterdir()}
    summary = json.loads((finished / "summary.json").read_text())
    assert (summary["task"], summary["metric"]) == ("binary", "roc_auc")
    assert [step["name"] for step in summary["steps"]] == STEPS
    assert {step["verdict"] for step in summary["steps"]} <= {"pass", "warning"}
    for finding in summary["findings"]:
        assert {"code", "severity", "columns", "message", "fix"} <= finding.keys()
    test = summary["test"]
    assert 0.5 < test["low"] <= test["score"] <= test["high"] <= 1
    assert (test["rows"], test["looks"], len(test["baselines"])) == (24, 1, 5)
    assert [line["trial"] for line in journal(finished)] == [0, 1, 2]
    assert {"params", "epochs", "score", "status"} <= journal(finished)[0].keys()


def test_a_finished_run_is_shown_again_and_left_as_it_is(cli, finished):
    before = {path: path.stat().st_mtime_ns for path in contents(finished)}
    ended = cli("run", *QUICK, "--trials", 3, "--out", finished, "--workers", 1, "--json")
    assert answer(ended) == json.loads((finished / "summary.json").read_text())
    assert "already finished" in ended.err
    assert {path: path.stat().st_mtime_ns for path in contents(finished)} == before


def test_the_recipe_of_a_run_gives_its_model_and_counts_as_a_second_look(cli, finished):
    again = finished.with_name("again")
    ended = cli("run", "data.csv", "--recipe", finished / "recipe.yaml", "--out", again)
    assert "ROC AUC" in ended.out and len(ended.out.splitlines()) <= 24
    np.testing.assert_array_equal(probabilities(again), probabilities(finished))
    assert fitwright.Run(again).summary["test"]["looks"] == 2
    assert journal(again) == []


@pytest.mark.parametrize("final", ["bag", "refit", "refit-to-loss"])
def test_the_recipe_of_a_blend_gives_its_model(cli, final):
    space = {"train.draw": {"int": [0, 99]}, **RATES}
    options = as_options(BLEND | {"final": final, "search.space": space, "metric": "log_loss"})
    tuned = answer(cli("tune", *DATA, *options, "--out", "tuned", "--json"))
    assert "test" not in tuned and len(tuned["search"]["chosen"]) > 1
    assert len(yaml.safe_load(Path("tuned/recipe.yaml").read_text())["ensemble"]) > 1
    assert cli("train", "data.csv", "--recipe", "tuned/recipe.yaml", "--out", "same").status == 0
    np.testing.assert_array_equal(probabilities("same"), probabilities("tuned"))


def test_each_experiment_gets_its_own_folder_and_they_can_be_compared(cli):
    folders = [answer(cli("train", *QUICK, "--seed", it, "--json"))["folder"] for it in (0, 1, 0)]
    assert folders[0] == folders[2] != folders[1]
    assert sorted(map(str, Path("runs").iterdir())) == sorted(folders[:2])
    assert answer(cli("compare", *folders[:2], "--json"))["differences"] == {"seed": [0, 1]}
    assert "seed" in cli("compare", *folders[:2]).out


def test_hyperband_writes_a_line_for_each_trial_and_rung(cli):
    options = as_options({"search.max_epochs": 9})
    assert cli("tune", *QUICK, "--method", "hyperband", *options, "--out", "run").status == 0
    rungs = pl.DataFrame(journal(Path("run"))).group_by("bracket", "epochs", maintain_order=True)
    assert rungs.len().rows() == [(2, 1, 9), (2, 3, 3), (2, 9, 1), (1, 3, 5), (1, 9, 1), (0, 9, 3)]


def test_predict_and_evaluate_agree_with_python_and_scikit_learn(cli, finished):
    assert cli("predict", finished, "data.csv", "--out", "out.csv", "--keep", "y").status == 0
    out = pl.read_csv("out.csv")
    assert out.columns == ["y", "prediction", "p_no", "p_yes"]
    model = fitwright.load(finished / "model.safetensors")
    np.testing.assert_allclose(out["p_no", "p_yes"], model.predict_proba(ROWS), atol=1e-6)
    assert out["prediction"].to_list() == model.predict(ROWS).tolist()
    assert len(cli("predict", finished, "data.csv").out.splitlines()) == 1 + len(ROWS)
    score = answer(cli("evaluate", finished, "data.csv", "--json"))["score"]
    assert score == pytest.approx(roc_auc_score(out["y"], out["p_yes"]))
    assert "ROC AUC" in cli("evaluate", finished, "data.csv").out


def test_report_and_export_write_their_files(cli, finished):
    assert cli("report", finished, "--out", "page.html").status == 0
    assert Path("page.html").read_text() == (finished / "report.html").read_text()
    assert cli("export", finished, "--onnx", "model.onnx").status == 0
    assert b"probabilities" in Path("model.onnx").read_bytes()


def test_tensorboards_own_program_reads_a_run(finished):
    viewer = "from tensorboard.main import run_main; run_main()"
    assert "loss/validation" in python(viewer, "--inspect", "--logdir", finished / "tensorboard")


def test_inspect_lists_the_columns_in_order(cli):
    found = answer(cli("inspect", "data.csv", "--json"))
    kinds = ["numeric"] * 4 + ["category"] * 2
    assert found["rows"] == 120
    assert [(it["name"], it["kind"], it["missing"]) for it in found["columns"]] == [
        (name, kind, 0) for name, kind in zip(ROWS.columns, kinds, strict=True)
    ]
    assert "colour" in cli("inspect", "data.csv").out


def test_init_writes_a_recipe_that_pins_nothing(cli):
    assert cli("init", *DATA, "--out", "recipe.yaml").status == 0
    words = ["data.csv", "--recipe", "recipe.yaml", *as_options(SHORT), "--trials", 1, "--json"]
    pinned = answer(cli("tune", *words))["search"]["pinned"]
    assert set(pinned) == SHORT.keys() - {"validation.folds", "blend"}


def test_check_exits_with_1_on_an_error_and_writes_nothing(cli):
    assert [step["name"] for step in answer(cli("check", *QUICK, "--json"))["steps"]] == STEPS[:5]
    ROWS.with_columns(x3=ROWS["x3"] / 100 + (ROWS["y"] == "yes")).write_csv("data.csv")
    ended = cli("check", *QUICK, "--json")
    assert (ended.status, json.loads(ended.out)["findings"][0]["code"]) == (1, "target-leak")
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_cv_scores_every_row_once(cli):
    result = answer(cli("cv", *QUICK, "--set", "validation.inner_folds=2", "--json"))
    assert [fold["rows"] for fold in result["folds"]] == [60, 60]
    assert 0.5 < result["low"] < result["score"] < result["high"]


def test_training_that_fails_exits_with_1_and_one_line(cli):
    ended = cli("train", *QUICK, "--set", "train.lr=1e30")
    assert (ended.status, ended.out) == (1, "")
    assert ended.err.splitlines()[-1].startswith("fitwright: Training diverged")


def test_evaluate_finds_a_column_that_was_given_by_its_place(cli):
    ROWS.with_columns(Amount=np.arange(len(ROWS)) % 3 + 1.0).write_csv("data.csv")
    answer(cli("train", *QUICK, "--weight", 7, "--out", "run", "--json"))
    by_place = answer(cli("evaluate", "run", "data.csv", "--json"))
    assert by_place == answer(cli("evaluate", "run", "data.csv", "--weight", "Amount", "--json"))


def test_cv_names_a_leak(cli):
    ROWS.with_columns(outcome=pl.col("y")).write_csv("data.csv")
    findings = answer(cli("cv", *QUICK, "--json"))["findings"]
    assert ["outcome"] in [it["columns"] for it in findings if it["code"] == "target-leak"]


def test_negative_missing_codes_and_a_name_with_a_dash_reach_the_data(cli):
    codes = ROWS["x0"].clone().scatter([3, 5, 8], [-9999.0, -1e9, -1e9])
    ROWS.with_columns(codes).rename({"x1": "-x1"}).write_csv("data.csv")
    words = ["--missing", "-9999", "--missing", "-1e9", "--drop=-x1", "--json"]
    first, second, *_ = answer(cli("inspect", *DATA, *words))["columns"]
    assert (first["missing"], second["name"], second["used"]) == (3, "-x1", False)
