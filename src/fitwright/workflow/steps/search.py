"""Step 7: tune jointly, scored across the folds."""

from fitwright.checks.outcome import check_search_edges
from fitwright.learners.network.final import member_recipes
from fitwright.phrases import counted, figure, listed
from fitwright.recipe.keys import Values, value_of
from fitwright.recipe.options import Recipe
from fitwright.report.summary import Step
from fitwright.report.text import spelt_value
from fitwright.selection.search.plan import Plan
from fitwright.selection.search.tuning import SearchResult
from fitwright.workflow.context import RunContext

_WITHOUT_TRIALS = {
    "added": "The model gets {} from step 6.",
    "no gain": "Beside its own settings, the model gains nothing from {}.",
    "no time": "No time was left to add {} from step 6.",
}


def describe_search(
    context: RunContext, plan: Plan, outcome: SearchResult, helpful: Values
) -> Step:
    metric, pinned = context.problem.metric, sorted(plan.pinned)
    count = len({trial.trial for trial in outcome.trials})
    headline = _headline(plan, outcome, count, metric.label)
    if outcome.helpful:
        headline += " " + _WITHOUT_TRIALS[outcome.helpful].format(_spelt(helpful))
    elif unused := _unused(context, outcome.recipe, helpful):
        headline += f" The chosen model does without {_spelt(unused)} from step 6."
    if pinned and count:
        headline += f" Pinned: {', '.join(pinned)}."
    facts = {"method": plan.method, "trials": count, "pinned": pinned, "chosen": outcome.shares}
    evidence = facts | {
        "space": {key: {it.scale: it.values} for key, it in plan.space.items()},
        "start": {key: value_of(plan.default, key) for it in outcome.trials for key in it.params},
        "results": [trial.as_json() for trial in outcome.trials],
    }
    findings = check_search_edges(
        plan.space, outcome.trials, outcome.shares, metric, plan.recipe.search
    )
    return Step("search", headline, findings, evidence, {"search": facts}, skipped=not count)


def _unused(context: RunContext, recipe: Recipe, helpful: Values) -> Values:
    recipes = [member for _, member in member_recipes(context.problem, recipe)]
    return {
        key: value
        for key, value in helpful.items()
        if all(value_of(member, key) == value_of(context.default, key) for member in recipes)
    }


def _spelt(values: Values) -> str:
    return listed(f"{key}={spelt_value(value)}" for key, value in values.items())


def _headline(plan: Plan, outcome: SearchResult, count: int, label: str) -> str:
    if not count:
        return "Nothing to search." if plan.is_empty else "Skipped: the time limit left no room."
    tried = counted(count, "trial")
    if not outcome.shares:
        return f"{tried}, and none clearly beat the starting recipe, which stands."
    if len(outcome.shares) > 1:
        return f"{tried}; the average of {len(outcome.shares)} of them did best."
    best = next(it for it in reversed(outcome.trials) if it.trial in outcome.shares)
    own = {key: value for key, value in best.params.items() if key in plan.space}
    settings = f" ({_spelt(own)})" if plan.recipe.search.space else ""
    score = f"a validation {label} of {figure(best.score)}"
    return f"{tried}; trial {best.trial}{settings} did best, with {score}."
