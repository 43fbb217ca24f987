"""The blend, through the commands and the estimators."""

import re

import numpy as np
import polars as pl
import pytest
import safetensors
from made_tables import days, table
from short_runs import NEW_ROWS, ROWS, python, short
from sklearn.metrics import roc_auc_score

import fitwright
from fitwright.checks.network_share import in_the_blend
from fitwright.findings import Finding
from fitwright.learners import folds
from fitwright.modalities.opening import Opened
from fitwright.recipe.keys import build
from fitwright.recipe.text import read_values
from fitwright.report.verdict import model_phrase
from fitwright.workflow.setup import Custom, set_up

BLEND = short(blend="auto")
NUMBERS = table(120, "regression")


def trained(frame, out, recipe=BLEND, command=fitwright.train, **options):
    return command(frame, "y", recipe=recipe, out=out, progress=False, **options)


def learners(values, frame=NUMBERS, **custom):
    recipe = build(read_values(values) | {"data.target": "y"})
    return set_up(Opened(frame), recipe, Custom(**custom), seal=False)[0].resolve(recipe).learners


def test_auto_stands_for_every_learner_unless_the_user_has_set_up_the_network():
    others = ("boosted_trees", "extra_trees", "linear")
    assert learners({}) == learners({"format": 2}) == ("network", "smooth_network", *others)
    assert learners({"train.lr": 0.01}) == ("network", *others)
    assert learners({"search.method": "random"}) == ("network", *others)
    assert learners({"blend": "linear, tree"}) == ("linear", "tree")
    assert learners({"preset": "textbook", "blend": ["linear"]}) == ("linear",)


@pytest.mark.parametrize(
    "values",
    [{"blend": "none"}, {"format": 1}, {"preset": "textbook"}, {"train.loss": "mixture"}],
    ids=str,
)
def test_some_recipes_mean_networks_alone(values):
    assert learners(values) == ("network",)


def test_so_does_a_loss_of_ones_own():
    assert learners({}, loss=lambda outputs, y: (outputs - y) ** 2) == ("network",)


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"blend": ["network", "boosted_tree"]}, "Did you mean 'boosted_trees'"),
        ({"blend": []}, "or a list of learners such as"),
        ({"blend": "linear", "train.loss": "mixture"}, "Only networks give the intervals"),
    ],
)
def test_a_blend_that_cannot_work_is_refused(values, said):
    with pytest.raises(fitwright.InputError, match=said):
        learners(values)


def test_an_exactly_linear_target_is_followed_and_no_other_member_is_stored(tmp_path):
    line = 3 * pl.col("x0") - 2 * pl.col("x1") + (pl.col("colour") == "red") + 100
    run = trained(NUMBERS.with_columns(y=line), tmp_path / "run")
    assert run.summary["model"]["members"] == [{"learner": "linear", "share": 1}]
    far = NEW_ROWS.with_columns(pl.col("x0") * 5)
    np.testing.assert_allclose(run.predict(far), far.select(line).to_series(), atol=1e-4)
    with safetensors.safe_open(run.folder / "model.safetensors", "numpy") as file:
        assert {name.split(".")[0] for name in file.keys()} == {"linear", "seen"}  # noqa: SIM118
    with pytest.raises(fitwright.InputError, match="blend=none"):
        fitwright.look_inside(run.model, far)


@pytest.mark.parametrize("is_smooth", [True, False])
def test_a_second_network_is_trained_only_where_the_first_is_far_ahead(is_smooth):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 6))
    y = np.abs(X.sum(axis=1)) if is_smooth else 3.0 * (X[:, 0] > 0) + rng.normal(size=600)
    model = fitwright.AutoRegressor({"validation.folds": 2}).fit(X, y)
    assert ("smooth_network" in model.recipe_.blend) == is_smooth
    assert ("smooth_network" in model.predictor_.shares) == is_smooth
    assert model.recipe_.final == "both"


def test_shares_in_words_add_up_to_100():
    shares = {"network": 0.456, "linear": 0.276, "extra_trees": 0.268}
    said = model_phrase({"members": [{"learner": k, "share": it} for k, it in shares.items()]})
    assert sum(map(int, re.findall(r"(\d+)%", said))) == 100


def test_cv_gives_the_mean_shares_of_its_folds():
    line = NUMBERS.with_columns(y=3 * pl.col("x0") - pl.col("x1"))
    result = fitwright.cv(line, "y", recipe=short(blend="linear,tree"), progress=False)
    assert result["model"] == {"members": [{"learner": "linear", "share": 1}]}


def test_a_trend_in_time_is_followed_with_its_season(tmp_path):
    weeks = np.arange(250)
    course = weeks + 30 * np.sin(weeks * 7 / 365.2425 * 2 * np.pi)
    frame = table(250, "regression").with_columns(days(1750)[::7], pl.col("y") + course)
    run = trained(frame[:150], tmp_path / "run", time_column="day")
    assert np.abs(run.predict(frame[150:]) - frame["y"][150:].to_numpy()).mean() < 2
    assert "extrapolation" not in [it["code"] for it in run.summary["findings"]]


@pytest.mark.parametrize("positives", [1, 2, 10])
@pytest.mark.parametrize("blend", ["auto", "boosted_trees,extra_trees,linear"])
def test_a_few_positives_among_noise_stay_rare(blend, positives):
    X = ROWS.drop("y")
    for seed in range(4):
        y = np.random.default_rng(seed).permutation(len(X)) < positives
        model = fitwright.AutoClassifier(short(blend=blend)).fit(X, y)
        assert model.predict_proba(NEW_ROWS)[:, 1].mean() < 2 * positives / len(X) + 0.03


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("blend") / "run"
    return trained(ROWS, out, command=fitwright.run, test=table(300, seed=2), trials=2)


def test_a_run_tells_its_members_and_the_networks_own_score(run, tmp_path):
    members, test = run.summary["model"]["members"], table(300, seed=2)
    assert {it["learner"]: it["share"] for it in members} == run.model.shares
    assert len(members) > 1
    assert sum(it["share"] for it in members) == pytest.approx(1)
    assert "A blend of " in repr(run)
    assert "share of the model" in (run.folder / "report.html").read_text()
    alone = fitwright.NetClassifier(run.folder / "recipe.yaml").fit(ROWS.drop("y"), ROWS["y"])
    assert alone.predictor_.shares == {"network": 1}
    for key, model in {"network": alone, "score": run}.items():
        expected = roc_auc_score(test["y"], model.predict_proba(test.drop("y"))[:, 1])
        assert run.summary["test"][key] == pytest.approx(expected)


def test_its_recipe_gives_the_same_blend_in_an_estimator_on_any_number_of_workers(run):
    model = fitwright.AutoClassifier(run.folder / "recipe.yaml", n_jobs=1)
    model.fit(ROWS.drop("y"), ROWS["y"])
    np.testing.assert_allclose(model.predict_proba(NEW_ROWS), run.predict_proba(NEW_ROWS), 1e-6)


def test_a_blend_predicts_without_the_libraries_that_trained_it(run, tmp_path):
    NEW_ROWS.write_csv(tmp_path / "new.csv")
    code = (
        "import sys, fitwright; fitwright.load(sys.argv[1]).predict(sys.argv[2]);"
        "print({'sklearn', 'lightgbm', 'pandas'} & set(sys.modules))"
    )
    assert {"boosted_trees", "extra_trees"} & run.model.shares.keys()
    assert python(code, run.folder, tmp_path / "new.csv").strip() == "set()"


def test_an_interrupted_run_fits_no_fold_twice_and_ends_the_same(tmp_path, monkeypatch):
    whole, plain, fitted = trained(ROWS, tmp_path / "whole"), folds._fit, []

    def fit(problem, job):
        fitted.append((job.names, job.fold))
        if len(fitted) == 4:
            raise KeyboardInterrupt
        return plain(problem, job)

    monkeypatch.setattr(folds, "_fit", fit)
    with pytest.raises(KeyboardInterrupt):
        trained(ROWS, tmp_path / "cut", workers=1)
    first = fitted[:3]
    resumed = trained(ROWS, tmp_path / "cut", workers=1)
    assert not set(first) & set(fitted[3:])
    np.testing.assert_array_equal(resumed.predict_proba(NEW_ROWS), whole.predict_proba(NEW_ROWS))


def test_class_weights_reach_every_member():
    def mean_yes(weights):
        recipe = short(blend="boosted_trees,extra_trees,linear", train__class_weight=weights)
        model = fitwright.AutoClassifier(recipe).fit(ROWS.drop("y"), ROWS["y"])
        return model.predict_proba(NEW_ROWS)[:, 1].mean()

    assert mean_yes({"yes": 10}) > mean_yes(None) + 0.15


@pytest.mark.parametrize(
    ("share", "values", "severity", "said"),
    [
        (1, {}, "warning", ""),
        (0.6, {}, "warning", " It matters, since this network is 60% of the blend."),
        (0.1, {}, "note", " This network is only 10% of the blend, so predictions suffer little."),
        (0, {"train.lr": 1}, "warning", " This network has no share in the blend, so predictions"),
    ],
)
def test_a_finding_about_the_network_says_whether_it_matters(share, values, severity, said):
    found = in_the_blend(Finding("overfitting", "warning", "It does."), share, build(values))
    assert found.severity == severity
    assert found.message.startswith(f"It does.{said}")
    assert bool(said) == (found.message != "It does.")
    of_the_data = Finding("target-leak", "error", "It does.")
    assert in_the_blend(of_the_data, share, build(values)) == of_the_data
