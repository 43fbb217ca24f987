"""Training on a sample of the rows, to keep to a time limit."""

from dataclasses import replace
from functools import partial

import numpy as np

from fitwright.dataset.dataset import Dataset, Prepared
from fitwright.dataset.split import hold_out
from fitwright.findings import Finding
from fitwright.learners.budget import affordable_examples
from fitwright.modalities.registry import modality_of
from fitwright.recipe.options import Recipe

_FEWEST_ROWS, _FEWEST_COSTLY_EXAMPLES = 5_000, 500


def within_time(prepared: Prepared, recipe: Recipe, seconds: float, own_test: bool) -> Prepared:
    """A sample of the rows, where a few epochs over all of them would not fit.

    It follows from the limit and not from the clock, so that a resumed run has the same rows.
    """
    dataset, modality = prepared.train, modality_of(prepared.train.schema)
    weights = modality.training_cost(recipe, prepared.one_network)
    fewest = _FEWEST_COSTLY_EXAMPLES if modality.is_costly else _FEWEST_ROWS
    share = max(fewest, affordable_examples(seconds, weights)) / dataset.inputs.example_count
    if share > 0.9:
        return prepared
    thin = partial(_sample, share=share, seed=recipe.seed)
    train, test = thin(dataset), prepared.test
    message = (
        f"To keep to the time limit, only {len(train):,} of the {len(dataset):,} training rows "
        "were used"
    )
    if test is not None and not own_test:
        test, message = test.thinned(thin, share), f"{message}, and the same share of the test rows"
    finding = Finding("time-limit", "warning", f"{message}.", "Give a longer limit, or none.")
    findings, split = [*prepared.findings, finding], f"{prepared.split} {message}."
    return replace(prepared, train=train, test=test, findings=findings, split=split)


def _sample(dataset: Dataset, share: float, seed: int) -> Dataset:
    """Classes keep their shares. Rows come from every group and period."""
    places = dataset.inputs.places
    loose = replace(dataset, groups=None if places is None else places.example, times=None)
    return dataset.take(hold_out(loose, share, np.random.default_rng([seed, 4])).valid)
