"""Step 8: the final model, from all the rows that are not test rows."""

from fitwright.checks.outcome import check_outcome
from fitwright.phrases import counted, figure
from fitwright.recipe.options import Recipe
from fitwright.record import Json
from fitwright.report.summary import Step
from fitwright.selection.final import Final, fit_final
from fitwright.selection.out_of_fold import CrossFit, training_score
from fitwright.workflow.context import RunContext
from fitwright.workflow.steps.baselines import ScoredBaseline

MOST_CURVES, MOST_POINTS = 10, 200
_MADE = {
    "bag": "from the folds",
    "refit": "refitted on all training rows",
    "refit-to-loss": "trained on to all training rows",
}


def fit(
    context: RunContext, recipe: Recipe, baselines: dict[str, ScoredBaseline]
) -> tuple[Step, Final]:
    problem, final = context.problem, fit_final(context.runner, recipe)
    score, count = final.out_of_fold.score, len(final.predictor.members)
    headline = (
        f"{counted(count, 'network')} {_MADE[recipe.final]}. The selection score, which "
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
    predictions = {name: baseline.out_of_fold for name, baseline in baselines.items()}
    findings = check_outcome(context.runner, final, predictions, context.recipe)
    return Step("final-fit", headline, findings, evidence, facts), final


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
