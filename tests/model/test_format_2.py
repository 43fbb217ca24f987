"""Models written in format 2 open whole, with the answers that they gave then."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from fitwright.cli import main

FOLDER = Path(__file__).parents[1] / "fixtures/format_2"
MODELS = [f"sequences_{kind}" for kind in ("conv", "lstm", "gru", "transformer")]


@pytest.mark.parametrize("name", [*MODELS, "images_conv", "series_mlp"])
def test_predictions_are_those_that_were_kept(name, tmp_path):
    (data,) = FOLDER.glob(f"{name.split('_')[0]}.*")
    words = ["predict", FOLDER / f"{name}.safetensors", data, "--out", tmp_path / "now.csv"]
    assert main(list(map(str, words))) == 0
    now, kept = pl.read_csv(tmp_path / "now.csv"), pl.read_csv(FOLDER / f"{name}.csv")
    assert_frame_equal(now, kept, abs_tol=1e-4)
