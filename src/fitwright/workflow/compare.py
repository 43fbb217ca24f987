"""Runs side by side, with what differs in their recipes."""

from collections.abc import Sequence
from pathlib import Path

from fitwright.recipe.keys import build, given
from fitwright.recipe.text import read_values
from fitwright.record import Json
from fitwright.report.verdict import leak_warning, worries
from fitwright.workflow.folder import IDENTITY, RECIPE, SUMMARY, read_json
from fitwright.workflow.redraw import readable


def compare(folders: Sequence[Path]) -> Json:
    with readable(*folders):
        return _compare(folders)


def _compare(folders: Sequence[Path]) -> Json:
    summaries = [read_json(folder, SUMMARY) for folder in folders]
    identities = [read_json(folder, IDENTITY) for folder in folders]
    recipes = list(map(_settings, folders, identities))
    keys = dict.fromkeys(key for recipe in recipes for key in recipe)
    differences = {key: [recipe.get(key) for recipe in recipes] for key in keys}
    runs = [
        {
            "folder": str(folder),
            **{key: summary[key] for key in ("command", "metric", "metric_label", "seconds")},
            "selection_score": summary["validation"]["score"],
            "test": summary.get("test"),
            "worries": list(dict.fromkeys(it["code"] for it in worries(summary["findings"]))),
            "leak": leak_warning(summary["findings"]),
        }
        for folder, summary in zip(folders, summaries, strict=True)
    ]
    data = [identity["data"][0] for identity in identities]
    tests = [summary["test"]["digest"] for summary in summaries if "test" in summary]
    unlike = {
        "data": data,
        "targets": [summary["target"] for summary in summaries],
        "metrics": [summary["metric"] for summary in summaries],
        "test rows": tests,
    }
    different = ", ".join(what for what, values in unlike.items() if _vary(values))
    caution = f"These runs differ in their {different}, so their scores cannot be compared."
    return {
        "runs": runs,
        "differences": {key: values for key, values in differences.items() if _vary(values)},
        "cautions": [caution] if different else [],
    }


def _settings(folder: Path, identity: Json) -> Json:
    """The model's resolved recipe, with the search that was asked for, which it leaves out."""
    resolved, asked = given(build(read_values(folder / RECIPE))), identity["settings"]
    resolved.pop("search.trials", None)
    search = {key: value for key, value in asked.items() if key.startswith("search.")}
    return resolved | search | {"time limit": identity["time limit"]}


def _vary(values: list[object]) -> bool:
    return any(value != values[0] for value in values)
