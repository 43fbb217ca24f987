"""Step 8: the final model, from all the rows that are not test rows."""

from fitwright.checks.outcome import check_outcome
from fitwright.learners.fold_model import BagFit
from fitwright.learners.network.cross_fit import CrossFit
from fitwright.phrases import counted, figure
from fitwright.record import Json
from fitwright.report.summary import Step
from fitwright.selection.final import Final
from fitwright.selection.out_of_fold import training_score
from fitwright.workflow.context import RunContext

MOST_CURVES, MOST_POINTS = 10, 200
_MADE = {
    "bag": "from the folds",
    "refit": "refitted on all training rows",
    "refit-to-loss": "trained on to all training rows",
}


def describe_final(context: RunContext, final: Final, baselines: dict[str, BagFit]) -> Step:
    problem, recipe = context.problem, final.predictor.recipe
    score, count = final.out_of_fold.score, len(final.predictor.networks.trained)
    headline = (
        f"{counted(count, 'network')} {_MADE[recipe.final]}. The validation score, which "
        f"flatters a little, is {problem.metric.label} {figure(score)}."
    )
    validation = {
        "score": score,
        "meaning": problem.metric.describe(score, problem.dataset.target),
        "training_score": training_score(problem, final.fits[0]),
        "baselines": {name: baseline.score for name, baseline in baselines.items()},
    }
    facts = {"validation": validation, "threshold": final.out_of_fold.threshold, "networks": count}
    evidence = {
        "stop_on": final.fits[0].recipe.train.stop_on,
        "curves": _learning_curves(final.fits[0]),
        "epochs": final.epochs,
    }
    predictions = {name: baseline.predictions for name, baseline in baselines.items()}
    findings = check_outcome(context.runner, final, predictions, context.recipe)
    return Step("final-fit", headline, findings, evidence, facts)


def _learning_curves(fit: CrossFit) -> list[Json]:
    curves = []
    for state in fit.states[:MOST_CURVES]:
        stride = -(-len(state.history) // MOST_POINTS)
        columns = zip(*state.history[::stride], strict=True)
        curves.append(
            dict(zip(state.history[0]._fields, columns, strict=True))
            | {
                "epoch": list(range(1, len(state.history) + 1, stride)),
                "best_epoch": state.best_epoch,
                "ending": state.ending,
            }
        )
    return curves
