"""Models written in formats 2 and 3 open whole, with the answers that they gave then."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fitwright.cli import main

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODELS = [
    *(f"format_2/sequences_{kind}" for kind in ("conv", "lstm", "gru", "transformer")),
    "format_2/images_conv",
    "format_2/series_mlp",
    "format_3/calls_counts",
    "format_3/calls_labels",
    "format_3/series_mlp",
    "format_3/shops_blend",
    "format_3/waves_kernels",
]


@pytest.mark.parametrize("name", MODELS)
def test_predictions_are_those_that_were_kept(name, tmp_path):
    model = FIXTURES / f"{name}.safetensors"
    (data,) = model.parent.glob(f"{model.stem.split('_')[0]}.*")
    words = ["predict", model, data, "--out", tmp_path / "now.csv"]
    assert main(list(map(str, words))) == 0
    now, kept = pl.read_csv(tmp_path / "now.csv"), pl.read_csv(model.with_suffix(".csv"))
    assert_frame_equal(now, kept, abs_tol=1e-4)
