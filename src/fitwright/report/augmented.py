"""A few inputs of a training batch, before and after augmentation."""

import numpy as np

from fitwright.data.schema import Schema
from fitwright.nn.embedding import Signal, input_columns
from fitwright.report.gallery import as_lines, as_png
from fitwright.report.summary import Json
from fitwright.training.probe import Inspection, Probe

ROWS, COLUMNS, IMAGES, SEQUENCES = 6, 6, 8, 4


def preview(probe: Probe, inspection: Inspection, schema: Schema) -> Json:
    before, after, options = inspection.inputs, inspection.augmented, probe.recipe.regularize
    moves = options.scaling or options.shift or options.flip or options.cutout
    if not (options.noise or options.swap or options.mixup or moves):
        return {}
    if schema.form is None:
        return {"augmented": _of_table(probe, before, after, schema)}
    if schema.form.kind == "images":
        ends = before.min(), before.max()
        pairs = zip(before[:IMAGES], after, strict=False)
        return {"gallery": [{"images": [as_png(it, *ends) for it in pair]} for pair in pairs]}
    batch = probe.take(probe.inspected).batch
    assert isinstance(batch, Signal)
    lengths = [None] * SEQUENCES if batch.lengths is None else batch.lengths[:SEQUENCES]
    return {
        "gallery": [
            {"lines": as_lines({"before": one[:length, 0], "after": other[:length, 0]})}
            for length, one, other in zip(lengths, before, after, strict=False)
        ]
    }


def _of_table(probe: Probe, before: np.ndarray, after: np.ndarray, schema: Schema) -> Json:
    """Each column is shown by the first input that it gives."""
    columns = input_columns(probe.trainer.encoder.layout.slots, probe.recipe.model)
    shown, firsts = (it[:COLUMNS] for it in np.unique(columns, return_index=True))
    names = [schema.used[column].name for column in shown]
    return {"columns": names, "before": before[:ROWS, firsts], "after": after[:ROWS, firsts]}
