"""Step 7: tune jointly, scored across the folds."""

from fitwright.checks.outcome import check_search_edges
from fitwright.phrases import counted, figure, listed
from fitwright.recipe.keys import Values, value_of
from fitwright.recipe.options import Recipe
from fitwright.report.summary import Step
from fitwright.report.text import setting
from fitwright.selection.final import member_recipes
from fitwright.selection.out_of_fold import cross_fit
from fitwright.selection.search.journal import Journal, Trial
from fitwright.selection.search.plan import Plan
from fitwright.selection.search.tuning import SearchResult, search
from fitwright.workflow.context import RunContext


def tune(context: RunContext, plan: Plan, journal: Journal, helpful: Values) -> tuple[Step, Recipe]:
    metric, replayed = context.problem.metric, len(journal.trials)
    if replayed:
        context.progress.say(f"Resuming after the {replayed} results in the journal.")

    def on_trial(trial: Trial) -> None:
        if context.board:
            context.board.add_trial(trial, plan)

    outcome = search(plan, context.runner, journal, helpful, on_trial)
    pinned = sorted(plan.pinned)
    count = len({trial.trial for trial in outcome.trials})
    headline = _headline(plan, outcome, count, metric.label)
    recipe = outcome.recipe
    if helpful and not count and not recipe.ensemble:
        recipe, sentence = _with_lessons(context, plan, helpful)
        headline += f" {sentence}"
    elif unused := _unused(context, recipe, helpful):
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
    step = Step("search", headline, findings, evidence, {"search": facts}, skipped=not count)
    return step, recipe


def _with_lessons(context: RunContext, plan: Plan, helpful: Values) -> tuple[Recipe, str]:
    """Step 6 tried each regulariser without the recipe's others, so they are tried together."""
    runner, changed = context.runner, plan.candidate(helpful)
    epochs = len(context.problem.folds) * changed.train.epochs
    if runner.seconds_left < 3 * runner.pace.seconds_for(epochs):
        return plan.default, f"No time was left to add {_spelt(helpful)} from step 6."
    before, after = cross_fit(runner, {"default": plan.default, "with-lessons": changed})
    if after.error < before.error:
        return changed, f"The model gets {_spelt(helpful)} from step 6."
    return plan.default, f"Beside its own settings, the model gains nothing from {_spelt(helpful)}."


def _unused(context: RunContext, recipe: Recipe, helpful: Values) -> Values:
    recipes = [member for _, member in member_recipes(context.problem, recipe)]
    return {
        key: value
        for key, value in helpful.items()
        if all(value_of(member, key) == value_of(context.default, key) for member in recipes)
    }


def _spelt(values: Values) -> str:
    return listed(f"{key}={setting(value)}" for key, value in values.items())


def _headline(plan: Plan, outcome: SearchResult, count: int, label: str) -> str:
    if not count:
        return "Nothing to search." if plan.is_empty else "Skipped: the time limit left no room."
    tried = counted(count, "trial")
    if not outcome.shares:
        return f"{tried}, and none clearly beat the starting recipe, which stands."
    if len(outcome.shares) > 1:
        return f"{tried}; a blend of {len(outcome.shares)} of them did best."
    best = next(it for it in reversed(outcome.trials) if it.trial in outcome.shares)
    own = {key: value for key, value in best.params.items() if key in plan.space}
    settings = f" ({_spelt(own)})" if plan.recipe.search.space else ""
    score = f"a selection {label} of {figure(best.score)}"
    return f"{tried}; trial {best.trial}{settings} did best, with {score}."
