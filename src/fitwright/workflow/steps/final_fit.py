"""Step 8: the final model, from all the rows that are not test rows."""

from collections.abc import Mapping

from fitwright.checks.outcome import check_outcome
from fitwright.learners.fold_model import BagFit
from fitwright.learners.network.cross_fit import CrossFit
from fitwright.phrases import counted, figure
from fitwright.record import Json
from fitwright.report.summary import Step
from fitwright.report.verdict import model_phrase
from fitwright.selection.final import Final
from fitwright.selection.out_of_fold import training_score
from fitwright.workflow.context import RunContext

MOST_CURVES, MOST_POINTS = 10, 200
_MADE = {
    "bag": "from the folds",
    "refit": "refitted on all training rows",
    "both": "from the folds and from all training rows",
    "refit-to-loss": "trained on to all training rows",
}


def describe_final(context: RunContext, final: Final, baselines: dict[str, BagFit]) -> Step:
    problem, networks, score = context.problem, final.networks, final.out_of_fold.score
    count, label = len(networks.member.trained), problem.metric.label
    model = describe_model(final.predictor.shares)
    made = f"{counted(count, 'network')} {_MADE[final.predictor.recipe.final]}."
    if final.predictor.recipe.learners != ("network",):
        made = f"{model_phrase(model)}."
    if any(state.ending == "out of time" for state in networks.fits[0].states):
        made += " The time limit cut the network's training short."
    headline = f"{made} The validation score, which flatters a little, is {label} {figure(score)}."
    validation = {
        "score": score,
        "meaning": problem.metric.describe(score, problem.dataset.target),
        "network": networks.score,
        "training_score": training_score(problem, networks.fits[0]),
        "baselines": {name: baseline.score for name, baseline in baselines.items()},
    }
    facts = {
        "model": model,
        "validation": validation,
        "threshold": final.out_of_fold.threshold,
        "networks": count,
    }
    evidence = {
        "stop_on": networks.fits[0].recipe.train.stop_on,
        "curves": _learning_curves(networks.fits[0]),
        "epochs": networks.epochs,
        "shares": {name.replace("_", " "): it for name, it in final.predictor.shares.items()},
        "scores": dict(
            sorted(final.scores.items(), key=lambda it: problem.metric.ranking_error(it[1]))
        ),
    }
    predictions = {name: baseline.predictions for name, baseline in baselines.items()}
    findings = check_outcome(context.runner, final, predictions, context.recipe)
    return Step("final-fit", headline, findings, evidence, facts)


def describe_model(shares: Mapping[str, float]) -> Json:
    ranked = sorted(shares.items(), key=lambda it: -it[1])
    return {"members": [{"learner": name, "share": share} for name, share in ranked]}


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
