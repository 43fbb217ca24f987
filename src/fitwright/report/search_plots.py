"""How a search went, and which of its settings mattered."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from fitwright.record import Json
from fitwright.report.plot import Axis, Plot, Series, numbers
from fitwright.report.text import spelt_value

MOST_LISTED, MOST_PLOTTED, MOST_POINTS, MOST_BINS = 8, 3, 2000, 5
FEWEST_TRIALS = 4


class Search(NamedTuple):
    plots: list[Plot]  # Progress, then the score against each setting that mattered most.
    influence: list[tuple[str, float]]
    compared: int  # How many trials the influence was measured on.
    best: list[Json]
    keys: list[str]  # The settings that vary.


def search(evidence: Json, summary: Json) -> Search | None:
    results = [it for it in evidence.get("results", []) if it["score"] is not None]
    if not (results := [it for it in results if it["status"] != "diverged"]):
        return None
    sign, label = (-1 if summary["higher_is_better"] else 1), summary["metric_label"]
    keys = dict.fromkeys(key for it in results for key in it["params"] if key != "train.draw")
    start = {key: evidence.get("start", {}).get(key) for key in keys}
    results = [it | {"params": start | it["params"]} for it in results]
    varied = [key for key in keys if len({spelt_value(it["params"][key]) for it in results}) > 1]
    peers = _on_equal_terms(results)
    scores = numbers([it["score"] for it in peers])
    shares = {key: explained([it["params"][key] for it in peers], scores) for key in varied}
    influence = sorted(shares.items(), key=lambda pair: -pair[1])
    if len(peers) < FEWEST_TRIALS:
        influence = []
    y = _score_axis(label, sign * numbers([it["score"] for it in results]), sign)
    plots = [_progress(results, evidence["chosen"], y, sign)]
    y = _score_axis(label, sign * scores, sign)
    plots += [_against(key, peers, y) for key, _ in influence[:MOST_PLOTTED]]
    latest = {it["trial"]: it for it in results}.values()
    best = sorted(
        latest,
        key=lambda it: (
            str(it["trial"]) not in evidence["chosen"],
            it["status"] == "paused",
            sign * it["score"],
        ),
    )
    listed = sorted(best[:MOST_LISTED], key=lambda it: sign * it["score"])
    return Search(plots, influence, len(peers), listed, varied)


def explained(values: list[object], scores: np.ndarray) -> float:
    """The share of the variance of the scores' ranks that lies between groups of like values.

    This is epsilon squared: what so many groups would explain by chance is taken off.
    """
    names, groups = np.unique([spelt_value(value) for value in values], return_inverse=True)
    most = int(np.clip(len(values) // 4, 2, MOST_BINS))
    if _are_numbers(values) and len(names) > most:
        places = (rankdata(values) - 0.5) / len(values)
        groups = np.unique((most * places).astype(int), return_inverse=True)[1]
    ranks, sizes = rankdata(scores), np.bincount(groups)
    if len(sizes) == len(ranks) or not ranks.var():
        return 0.0
    within = np.square(ranks - (np.bincount(groups, ranks) / sizes)[groups]).sum()
    return max(0.0, float(1 - within / (len(ranks) - len(sizes)) / ranks.var(ddof=1)))


def _on_equal_terms(results: list[Json]) -> list[Json]:
    """Under halving or Hyperband, the trials of the rung that has the most."""
    if all(it["status"] != "paused" for it in results):
        return results
    ((epochs, _),) = Counter(it["epochs"] for it in results).most_common(1)
    return [it for it in results if it["epochs"] == epochs]


def _score_axis(label: str, errors: np.ndarray, sign: int) -> Axis:
    """A few hopeless trials sit at the edge, so that the rest can be told apart."""
    worst = errors.min() + 4 * (np.quantile(errors, 0.75) - errors.min())
    return Axis.over(label, sign * np.minimum(errors, worst if worst > errors.min() else np.inf))


def _progress(results: list[Json], chosen: Json, y: Axis, sign: int) -> Plot:
    trials, scores = (numbers([it[key] for it in results]) for key in ("trial", "score"))
    order = np.argsort(trials, kind="stable")
    record = sign * np.minimum.accumulate(sign * scores[order])
    shown = slice(None, None, -(-len(results) // MOST_POINTS))
    steps = np.repeat(trials[order][shown], 2)[1:], np.repeat(record[shown], 2)[:-1]
    picked = {it["trial"]: it["score"] for it in results if str(it["trial"]) in chosen}
    series = [
        Series("line", *steps, name="best so far"),
        Series("dots" if len(results) < 100 else "cloud", trials[shown], scores[shown], "faint"),
        Series("dots", list(picked), list(picked.values()), "second", "chosen" if picked else ""),
    ]
    note = f"Scores out of fold; {'higher' if sign < 0 else 'lower'} is better."
    if ((scores < y.low) | (scores > y.high)).any():
        note += " Trials at the edge were worse still."
    return Plot("Search progress", Axis.over("trial", trials, whole=True), y, series, note)


def _against(key: str, trials: list[Json], y: Axis) -> Plot:
    trials = trials[:MOST_POINTS]
    values = [it["params"][key] for it in trials]
    if _are_numbers(values):
        x = Axis.over("", values, log=True, whole=all(type(it) is int for it in values))
    else:
        names, places = np.unique([spelt_value(value) for value in values], return_inverse=True)
        room = 44 // len(names)
        ticks = [
            (at, it if len(it) <= room else f"{it[: room - 1]}…") for at, it in enumerate(names)
        ]
        x, values = Axis("", -0.5, len(names) - 0.5, ticks), places.tolist()
    scores = [it["score"] for it in trials]
    return Plot(key, x, y, [Series("dots" if len(trials) < 100 else "cloud", values, scores)])


def _are_numbers(values: list[object]) -> bool:
    return all(type(value) in (int, float) for value in values)
