"""A few cells of a training batch, before and after augmentation."""

import jax
import jax.numpy as jnp
import numpy as np

from fitwright.data.schema import Schema
from fitwright.nn.embedding import input_columns
from fitwright.nn.noise import Noise
from fitwright.report.summary import Json
from fitwright.training.augment import augment
from fitwright.training.probe import Probe

ROWS, COLUMNS = 6, 6


def preview(probe: Probe, inputs: np.ndarray, schema: Schema) -> Json | None:
    """`inputs` are the first layer's. Each column is shown by the first input that it gives."""
    trainer, options = probe.trainer, probe.recipe.regularize
    if not (options.noise or options.swap or options.mixup):
        return None
    columns = input_columns(trainer.encoder.layout.slots, probe.recipe.model)
    step = jax.tree.map(lambda array: array[0], trainer.plan())
    after = jax.jit(
        lambda x: augment(x, columns, Noise(jnp.asarray(step.seed)), trainer.settings, step.mix)
    )
    shown, firsts = (it[:COLUMNS] for it in np.unique(columns, return_index=True))
    names = [column.name for column in (*schema.numbers, *schema.categories)]
    return {
        "columns": [names[column] for column in shown],
        "before": inputs[:ROWS, firsts],
        "after": np.asarray(after(inputs))[:ROWS, firsts],
    }
