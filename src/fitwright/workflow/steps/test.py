"""Step 9: open the test rows, once, after every choice has been made."""

from pathlib import Path

from fitwright.checks.drift import check_drift
from fitwright.checks.outcome import check_test
from fitwright.data.dataset import SealedTest
from fitwright.data.phrases import figure
from fitwright.evaluation.intervals import paired_interval
from fitwright.report.mistakes import examine
from fitwright.report.summary import Step, plain
from fitwright.report.verdict import on_rows
from fitwright.training.final import Final
from fitwright.workflow.evaluate import by_step_ahead, scored
from fitwright.workflow.folder import looks
from fitwright.workflow.steps.baselines import Rival
from fitwright.workflow.work import Work


def open_test(
    work: Work, sealed: SealedTest, final: Final, rivals: dict[str, Rival], folder: Path
) -> Step:
    metric, seed, predictor = work.problem.metric, work.recipe.seed, final.predictor
    rows, threshold = sealed.open(), predictor.threshold
    predictions = predictor.predictions(rows.inputs)
    theirs = {name: rival.model.predict(rows.inputs) for name, rival in rivals.items()}
    best = next(iter(rivals))  # Chosen out of fold: the test rows choose nothing.
    versus = paired_interval(
        metric, rows, predictions, theirs[best], threshold, rivals[best].threshold, seed=seed
    )
    test = scored(metric, rows, predictions, threshold, seed)
    test |= {
        "looks": looks(folder, sealed.digest),
        "digest": sealed.digest,
        "baselines": {
            name: metric.score(rows.y, theirs[name], rows.weights, rows.target, rival.threshold)
            for name, rival in rivals.items()
        },
        # Our error minus the baseline's, and the test error minus the selection error.
        "versus": {"baseline": best, **vars(versus)},
        "selection_gap": metric.error(test["score"]) - metric.error(final.judged.score),
    }
    if rows.due is not None:
        test["baselines_by_step"] = {it: by_step_ahead(metric, rows, theirs[it]) for it in rivals}
    headline = f"The test {metric.label} is {figure(test['score'])} {on_rows(plain(test))}."
    findings = [*rows.findings, *check_drift(work.problem.dataset, rows), *check_test(test, metric)]
    evidence = examine(predictor, metric, rows, predictions, seed, work.runner.seconds_left)
    return Step("test", headline, findings, evidence, {"test": test})
