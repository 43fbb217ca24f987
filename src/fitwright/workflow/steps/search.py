"""Step 7: tune jointly, scored across the folds."""

from fitwright.checks.outcome import check_search_edges
from fitwright.data.phrases import counted, figure, listed
from fitwright.recipe.keys import Values, value_of
from fitwright.recipe.options import Recipe
from fitwright.report.summary import Step
from fitwright.report.text import setting
from fitwright.search.journal import Journal, Trial
from fitwright.search.plan import Plan
from fitwright.search.tuning import Outcome, search
from fitwright.workflow.work import Work


def tune(work: Work, plan: Plan, journal: Journal, lessons: Values) -> tuple[Step, Recipe]:
    metric, replayed = work.problem.metric, len(journal.trials)
    if replayed:
        work.progress.say(f"Resuming after the {replayed} results in the journal.")

    def on_trial(trial: Trial) -> None:
        if work.board:
            work.board.add_trial(trial, plan)

    outcome = search(plan, work.runner, journal, lessons, on_trial)
    pinned = sorted(plan.pinned)
    count = len({trial.trial for trial in outcome.trials})
    headline = _headline(plan, outcome, count, metric.label)
    if pinned and count:
        headline += f" Pinned: {', '.join(pinned)}."
    facts = {"method": plan.method, "trials": count, "pinned": pinned, "chosen": outcome.shares}
    evidence = facts | {
        "space": {key: {it.scale: it.values} for key, it in plan.space.items()},
        "start": {key: value_of(plan.default, key) for it in outcome.trials for key in it.params},
        "results": [trial.as_json() for trial in outcome.trials],
    }
    findings = check_search_edges(plan.space, outcome.trials, outcome.shares, metric)
    step = Step("search", headline, findings, evidence, {"search": facts}, skipped=not count)
    return step, outcome.recipe


def _headline(plan: Plan, outcome: Outcome, count: int, label: str) -> str:
    if not count:
        return "Nothing to search." if plan.is_empty else "Skipped: the time limit left no room."
    tried = counted(count, "trial")
    if not outcome.shares:
        return f"{tried}, and none clearly beat the starting recipe, which stands."
    if len(outcome.shares) > 1:
        return f"{tried}; a blend of {len(outcome.shares)} of them did best."
    best = next(it for it in reversed(outcome.trials) if it.trial in outcome.shares)
    own = [f"{key}={setting(value)}" for key, value in best.params.items() if key in plan.space]
    settings = f" ({listed(own)})" * bool(plan.recipe.search.space)
    score = f"a selection {label} of {figure(best.score)}"
    return f"{tried}; trial {best.trial}{settings} did best, with {score}."
