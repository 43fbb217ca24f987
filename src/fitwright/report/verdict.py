"""A summary in plain words. The terminal, the page and the notebook card all say these."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from fitwright.phrases import counted, figure, listed
from fitwright.record import Json
from fitwright.report.summary import Verdict

LEAKS = ("target-leak", "group-leak", "time-order", "duplicate-rows", "seen-rows")
BASELINE_NAMES = {
    "network": "the network",
    "smooth_network": "a smooth network",
    "constant": "a constant",
    "linear": "a linear model",
    "tree": "a single tree",
    "last_value": "the last value",
    "seasonal": "the last season",
}
REFITTED = (
    "The score is that of the model from before the test period. The saved model was then refitted "
    "on all rows."
)
NOT_REFITTED = (
    "The saved model was not refitted on the test period, whose extreme targets would have "
    "spoilt it. It has not learnt the latest rows."
)
# A `time-order` warning with these words tells of a stricter split, which is no leak.
_STRICTER = "rows are left out so that"
_FEW_ROWS = 50


class Words(NamedTuple):
    """Each is empty where the command gave no ground for it."""

    verdict: Verdict
    title: str
    task: str
    source: str  # Which rows the score comes from.
    score: str
    interval: str
    meaning: str
    leak: str
    versus: str
    looks: str
    refitted: str
    model: str


def in_words(summary: Json) -> Words:
    test, label = summary.get("test"), summary["metric_label"]
    scored = test or summary.get("validation")
    task = task_phrase(summary["task"], summary["target"], summary["classes"], summary["positive"])
    doing = f"Predicting {task}"
    if ahead := summary.get("forecast"):
        doing = f"Forecasting {listed(map(repr, summary['target']), 3)} up to {ahead['span']} ahead"
    interval = "out of fold, so a little optimistic"
    if test:
        interval = on_rows(test, unseen=not _warns_of("duplicate-rows", summary))
    return Words(
        *_verdict_and_title(summary),
        task=f"{doing} from {summary['data']}",
        source=("Test" if test else "Validation") if scored else "",
        score=f"{label} {figure(scored['score'])}" if scored else "",
        interval=interval if scored else "",
        meaning=sentence(scored["meaning"]) if scored else "",
        leak=leak_warning(summary["findings"]) if scored else "",
        versus=_versus(summary) if test else "",
        looks=_looks(test["looks"]) if test else "",
        refitted={True: REFITTED, False: NOT_REFITTED, None: ""}[summary.get("refitted")],
        model=_blend(summary),
    )


def task_phrase(
    task: str, targets: Sequence[str], classes: Sequence[object], positive: object
) -> str:
    names = listed(map(repr, targets), 3)
    if task == "binary":
        first, second = classes
        return f"{names} ({first!r} or {second!r}; {positive!r} is positive)"
    if task == "multiclass":
        return f"{names} ({len(classes)} classes: {listed(map(repr, classes), 4)})"
    return f"{names} ({'yes or no for each' if task == 'multilabel' else task})"


def model_phrase(model: Json) -> str:
    """Such as "A blend of the network (60%) and boosted trees (40%)"."""
    # Running totals are rounded, so that the percentages add up to 100.
    totals = [
        round(100 * it) for it in accumulate((it["share"] for it in model["members"]), initial=0)
    ]
    *others, last = (
        f"{baseline_name(it['learner'])} ({after - before}%)"
        for it, (before, after) in zip(model["members"], pairwise(totals), strict=True)
    )
    if others:
        return f"A blend of {', '.join(others)} and {last}"
    return f"Only {baseline_name(model['members'][0]['learner'])}"


def _blend(summary: Json) -> str:
    """Nothing for networks alone, which is all that older runs hold."""
    model = summary.get("model", {"members": []})
    if all(member["learner"] == "network" for member in model["members"]):
        return ""
    alone = figure((summary.get("test") or summary["validation"])["network"])
    return f"{model_phrase(model)}. The network alone has {summary['metric_label']} {alone}."


def worries(findings: list[Json]) -> list[Json]:
    """The warnings and errors."""
    return [finding for finding in findings if finding["severity"] != "note"]


def _warns_of(code: str, summary: Json) -> bool:
    return any(finding["code"] == code for finding in worries(summary["findings"]))


def leak_warning(findings: list[Json]) -> str:
    """What must stand beside a score, wherever one is shown."""
    leaks = [
        it["code"] + (f" in {listed(map(repr, it['columns']), 2)}" if it["columns"] else "")
        for it in worries(findings)
        if it["code"] in LEAKS and _STRICTER not in it["message"]
    ]
    return f"This score may be too good. Suspected leak: {listed(leaks, 2)}." if leaks else ""


def baseline_name(name: str) -> str:
    return BASELINE_NAMES.get(name, name.replace("_", " "))


def span(result: Json) -> str:
    if result["low"] is None:
        return "none"
    return f"{figure(result['low'])} to {figure(result['high'])}"


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def _verdict_and_title(summary: Json) -> tuple[Verdict, str]:
    severities = [finding["severity"] for finding in summary["findings"]]
    errors, warnings = severities.count("error"), severities.count("warning")
    if summary["command"] == "check":
        if errors:
            return "fail", f"Fix {counted(errors, 'error')} before you train"
        if warnings:
            return "warning", f"Ready to train, with {counted(warnings, 'warning')}"
        return "pass", "Ready to train: no check found a fault"
    if errors:
        return "fail", f"Do not trust this model yet: {counted(errors, 'error')} to fix"
    if warnings:
        return "warning", f"Read {counted(warnings, 'warning')} before you trust this model"
    if "test" not in summary:
        return "skipped", "Trained, but not tested on unseen rows"
    return "pass", "No check found a reason to doubt this model"


def on_rows(test: Json, unseen: bool = False) -> str:
    unit = test.get("unit", "row")
    rows = f"on {counted(test['rows'], f'unseen {unit}' if unseen else unit)}"
    if test["low"] is None:
        return f"{rows}, {'too few for an' if test['rows'] < _FEW_ROWS else 'with no'} interval"
    return f"{rows}, 95% interval {span(test)}"


def _versus(summary: Json) -> str:
    """Against the baseline that is best on the test rows if it is ahead, or else in validation."""
    test, label = summary["test"], summary["metric_label"]
    versus, scores = test["versus"], test["baselines"]

    def named(name: str) -> str:
        return f"{baseline_name(name)} ({label} {figure(scores[name])})"

    if beaten_by := test.get("beaten_by"):
        return f"Clearly worse than {named(beaten_by[0])}."
    if test["score"] is None:
        return ""
    sign = -1 if summary["higher_is_better"] else 1
    leads = {name: sign * (test["score"] - it) for name, it in scores.items() if it is not None}
    leader = max(leads, key=leads.__getitem__, default=versus["baseline"])
    if leads.get(leader, 0) > 0:
        # Older runs have no `beaten_by`, and compared only one baseline.
        was_compared = "beaten_by" in test or leader == versus["baseline"]
        if was_compared and versus["low"] is not None and not _warns_of("baseline-wins", summary):
            return f"Behind {named(leader)}, but within noise."
        return f"Behind {named(leader)}."
    best = f"{named(versus['baseline'])}, the best baseline in validation"
    if not versus["score"]:
        return f"Level with {best}."
    if versus["high"] is None:
        return f"Ahead of {best}, but the test rows are too few to be sure."
    return (
        f"Clearly better than {best}."
        if versus["high"] < 0
        else f"Ahead of {best}, but within noise."
    )


def _looks(looks: int) -> str:
    if looks < 2:
        return ""
    return (
        f"{looks} runs have opened these test rows. If you pick the best, its score is optimistic."
    )
