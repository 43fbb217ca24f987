"""How the model errs on the test rows, and which columns it leans on. This chooses nothing."""

import time
from dataclasses import replace

import numpy as np

from fitwright.columns.inputs import TableInputs
from fitwright.columns.schema import Column
from fitwright.dataset.dataset import Dataset
from fitwright.evaluation.curves import classification_curves
from fitwright.evaluation.metrics import Metric
from fitwright.evaluation.scores import true_class_probability
from fitwright.learners.network.outputs import BLOCKS
from fitwright.modalities.gallery import IMAGES
from fitwright.model.predictor import Predictor
from fitwright.phrases import moment
from fitwright.record import Json

# Shuffling is rationed in multiplications, about half a second's worth, not by the clock: the
# same run then gives the same figures on any machine.
BUDGET, COST_OF_A_CELL = 3e10, 3000
USUAL_MODELS = 5  # In a member.
FEWEST_SHUFFLED, MOST_SHUFFLED, MOST_REPEATS = 100, 2000, 5
MOST_POINTS, WORST_ROWS, SHOWN_COLUMNS = 600, 10, 5


def examine(
    predictor: Predictor,
    metric: Metric,
    rows: Dataset,
    predictions: np.ndarray,
    seed: int,
    seconds_left: float,
) -> Json:
    rng, target = np.random.default_rng(seed), rows.target
    if not np.isfinite(predictions).all():
        return {}
    if target.classes:
        found = classification_curves(
            rows.y, predictions, rows.weights, target, predictor.threshold
        )
    elif target.task == "multilabel":
        found = {}
    else:
        found = {"residuals": _residuals(rows, predictions, rng)}
    if not predictor.modality.has_records:
        return found | predictor.modality.mistakes(
            rows, predictions, _captions(predictor, rows, predictions)
        )
    table = rows.as_table()
    importance = _importance(predictor, metric, table, rng, time.monotonic() + seconds_left)
    ranked = importance["columns"] if importance else [it.name for it in rows.schema.used]
    worst = _worst_rows(predictor, table, predictions, ranked[:SHOWN_COLUMNS])
    return found | {"importance": importance, "worst": worst}


def _residuals(rows: Dataset, predictions: np.ndarray, rng: np.random.Generator) -> list[Json]:
    shown, found = rng.permutation(len(rows))[:MOST_POINTS], []
    for name, actual, predicted in zip(rows.target.names, rows.y.T, predictions.T, strict=True):
        counts, edges = np.histogram(actual - predicted, 41, weights=rows.weights)
        points = {"actual": actual[shown], "predicted": predicted[shown]}
        found.append({"target": name, "counts": counts, "edges": edges, **points})
    return found


def _importance(
    predictor: Predictor,
    metric: Metric,
    rows: Dataset[TableInputs],
    rng: np.random.Generator,
    deadline: float,
) -> Json | None:
    """Permutation importance: the error's rise as a column is shuffled. None if too slow."""
    columns, members = rows.schema.used, predictor.members
    cost = sum(member.cost + COST_OF_A_CELL * len(columns) for member in members)
    # Rows that one model of each member can predict for every column.
    affordable = BUDGET / cost / (len(columns) + 1)
    if affordable < min(len(rows), FEWEST_SHUFFLED / 4):
        return None
    models = max(1, int(affordable / min(len(rows), 5 * FEWEST_SHUFFLED)))
    predictor = replace(predictor, members={it.fewer(models): members[it] for it in members})
    count = int(np.clip(affordable / min(models, USUAL_MODELS), FEWEST_SHUFFLED, MOST_SHUFFLED))
    repeats = int(np.clip(count // len(rows), 1, MOST_REPEATS))
    sample = rows.take(np.tile(rng.permutation(len(rows))[:count], repeats))
    order, errors = rng.permutation(len(sample)), []
    slots, at_once = range(-1, len(columns)), max(1, 2 * BLOCKS[-1] // len(sample))
    for start in range(0, len(slots), at_once):
        if time.monotonic() > deadline:
            return None
        batch = slots[start : start + at_once]
        predicted = predictor.predictions(_shuffled(sample.inputs, batch, order))
        for own in np.split(predicted, len(batch)):
            score = metric.score(sample.y, own, sample.weights, rows.target, predictor.threshold)
            errors.append(metric.error(score))
    rises = np.array(errors[1:]) - errors[0]
    if not np.isfinite(rises).all():
        return None
    ranking = np.argsort(-rises, kind="stable")
    return {
        "columns": [columns[slot].name for slot in ranking],
        "rises": rises[ranking],
        "rows": len(sample) // repeats,
        "networks": models,
    }


def _shuffled(inputs: TableInputs, slots: range, order: np.ndarray) -> TableInputs:
    """A copy of the rows for each slot, with that column shuffled. Slot -1 is left as it is."""
    numbers, codes = (np.stack([it] * len(slots)) for it in (inputs.numbers, inputs.codes))
    first_code = numbers.shape[2]
    for copy, slot in enumerate(slots):
        if slot >= first_code:
            codes[copy, :, slot - first_code] = inputs.codes[order, slot - first_code]
        elif slot >= 0:
            numbers[copy, :, slot] = inputs.numbers[order, slot]
    return TableInputs(np.concatenate(numbers), np.concatenate(codes))


def _worst_first(rows: Dataset, predictions: np.ndarray) -> np.ndarray:
    """By the probability given to the true class, or by the scaled miss."""
    if rows.target.classes:
        return np.argsort(true_class_probability(rows.y, predictions), kind="stable")
    deviation = rows.y.std(axis=0)
    misses = np.abs(rows.y - predictions) / np.where(deviation > 0, deviation, 1)
    return np.argsort(-misses.sum(axis=1), kind="stable")


def _captions(predictor: Predictor, rows: Dataset, predictions: np.ndarray) -> dict[int, str]:
    """For the worst rows, in order."""
    predicted, worst, spelt = predictions, _worst_first(rows, predictions), rows.target.spelt
    if rows.target.classes:
        predicted = predictor.decisions(predictions)
        worst = worst[predicted[worst] != rows.y[worst]]
    return {at: f"{spelt(rows.y[at])}, taken for {spelt(predicted[at])}" for at in worst[:IMAGES]}


def _worst_rows(
    predictor: Predictor, rows: Dataset[TableInputs], predictions: np.ndarray, names: list[str]
) -> Json:
    worst = _worst_first(rows, predictions)[:WORST_ROWS]
    if classes := rows.target.classes:
        probabilities = true_class_probability(rows.y, predictions)
        said = [
            {
                "actual": [rows.target.spelt(rows.y[at])],
                "predicted": [classes[decision]],
                "probability": probabilities[at],
            }
            for at, decision in zip(worst, predictor.decisions(predictions[worst]), strict=True)
        ]
    else:
        said = [{"actual": rows.y[at], "predicted": predictions[at]} for at in worst]
    columns = {column.name: (slot, column) for slot, column in enumerate(rows.schema.used)}
    for at, row in zip(worst, said, strict=True):
        cells = [*rows.inputs.numbers[at], *rows.inputs.codes[at]]
        row["row"] = rows.rows[at] + 1
        row["cells"] = [
            _spelt(cells[slot], column) for slot, column in map(columns.__getitem__, names)
        ]
    return {"columns": names, "rows": said}


def _spelt(cell: float, column: Column) -> str:
    if column.kind == "category":
        return column.levels[int(cell) - 1] if cell else "(rare or new)"
    if np.isnan(cell):
        return ""
    if column.kind == "date":
        return moment(cell)
    return f"{cell:.7g}"
