"""Step 9: open the test rows, once, after every choice has been made."""

from pathlib import Path

from fitwright.checks.drift import check_drift
from fitwright.checks.extremes import check_extremes
from fitwright.checks.scores import Standing, check_baselines, check_selection_gap
from fitwright.dataset.dataset import SealedTest
from fitwright.evaluation.intervals import Interval
from fitwright.learners.fold_model import BagFit
from fitwright.phrases import figure
from fitwright.recipe.options import Recipe
from fitwright.report.mistakes import examine
from fitwright.report.summary import Step, plain
from fitwright.report.verdict import on_rows
from fitwright.selection.final import Final
from fitwright.selection.search.portfolio import TRIALS
from fitwright.workflow.context import RunContext
from fitwright.workflow.evaluate import by_step_ahead, scored
from fitwright.workflow.folder import looks


def open_test(
    context: RunContext,
    sealed: SealedTest,
    final: Final,
    baselines: dict[str, BagFit],
    trials: int,
    folder: Path,
) -> Step:
    """`trials` is how many the search ran."""
    metric, recipe, predictor = context.problem.metric, context.recipe, final.predictor
    train, rows = context.problem.dataset, sealed.open()
    predictions, threshold = predictor.predictions(rows.inputs), predictor.threshold
    theirs = {
        name: (it.member.predictions(rows.inputs), it.threshold) for name, it in baselines.items()
    }
    standing = Standing.of(metric, rows, (predictions, threshold), theirs, recipe.seed)
    test, unsure = scored(metric, rows, predictions, threshold, recipe.seed)
    test |= {
        "looks": looks(folder, sealed.digest),
        "digest": sealed.digest,
        "baselines": standing.baselines,
        "beaten_by": standing.beaten_by,
        # Our error minus the baseline's, and the test error minus the selection error.
        "versus": {"baseline": next(iter(baselines)), **vars(standing.versus)},
        "selection_gap": metric.error(test["score"]) - metric.error(final.out_of_fold.score),
    }
    if "by_step" in test:
        test["baselines_by_step"] = {
            name: by_step_ahead(metric, rows, predicted) for name, (predicted, _) in theirs.items()
        }
    headline = f"The test {metric.label} is {figure(test['score'])} {on_rows(plain(test))}."
    score = Interval(test["score"], test["low"], test["high"])
    findings = [
        *rows.findings,
        *rows.inputs.findings,
        *check_extremes(rows, recipe.data),
        *check_drift(train, rows),
        *check_baselines(
            standing, metric, _more_search(recipe, trials, context.runner.budget.is_limited)
        ),
        *unsure,
        *check_selection_gap(score, final.out_of_fold.score, metric, train, recipe, trials),
    ]
    evidence = examine(
        predictor, metric, rows, predictions, recipe.seed, context.runner.budget.seconds_left
    )
    return Step("test", headline, findings, evidence, {"test": test})


def _more_search(recipe: Recipe, trials: int, timed: bool) -> str:
    prefer = "Prefer a model of that kind"
    if timed:
        return f"{prefer}, or allow more time."
    if recipe.ensemble or recipe.search.space or recipe.search.method == "grid":
        return f"{prefer}."
    if trials:
        return f"{prefer}, or search for longer with --trials {5 * max(trials, TRIALS)}."
    if recipe.search.trials == 0:
        return f"{prefer}, or search for a better network with --trials {TRIALS}."
    return f"{prefer}."
