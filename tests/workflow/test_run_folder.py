import errno
import json
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from short_runs import NEW_ROWS, ROWS, SHORT, contents, journal, short
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

import fitwright


def train(out, recipe=SHORT, **options):
    return fitwright.train(ROWS, "y", recipe=recipe, out=out, progress=False, **options)


def run(out):
    return fitwright.run(ROWS, "y", recipe=SHORT, trials=3, out=out, progress=False)


def test_a_full_disk_while_saving_leaves_the_previous_model(tmp_path, monkeypatch):
    model, other = train(tmp_path / "a"), train(tmp_path / "b", seed=1).model
    before, write = contents(tmp_path), Path.write_bytes

    def fill_up(path, content):
        write(path, content[:100])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(fitwright.InputError, match="No space left"):
        other.save(model.folder / "model.safetensors")
    assert contents(tmp_path) == before


class Killed(BaseException):
    pass


def test_a_run_that_dies_at_any_kind_of_save_goes_on_to_the_same_end(tmp_path, monkeypatch):
    unbroken, rename = run(tmp_path / "unbroken/run"), Path.replace
    folder = tmp_path / "broken/run"
    kinds = ["run.json", "checkpoints", "model.safe", "recipe", "evidence", "report", "summary"]
    for kind in kinds:

        def die(scratch, path, kind=kind):
            if kind in str(Path(path).relative_to(folder)):
                scratch.with_name(f".1.part.{path.name}").write_bytes(b"what a kill leaves")
                raise Killed
            return rename(scratch, path)

        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(Path, "replace", die)
            run(folder)
    resumed = run(folder)
    assert resumed.summary["test"] == unbroken.summary["test"]
    assert journal(folder) == journal(unbroken.folder)
    np.testing.assert_array_equal(resumed.predict_proba(NEW_ROWS), unbroken.predict_proba(NEW_ROWS))
    assert {it.name for it in folder.iterdir()} == {it.name for it in unbroken.folder.iterdir()}


def test_code_of_ones_own_is_never_answered_from_an_old_run(tmp_path, monkeypatch):
    def metric(y, predicted, weights):
        return edit

    monkeypatch.chdir(tmp_path)
    edit = 1.0
    first = train(None, metric=metric)
    edit = 2.0
    second = train(None, metric=metric)
    assert [it.summary["validation"]["score"] for it in (first, second)] == [1.0, 2.0]
    with pytest.raises(fitwright.InputError, match="code of your own"):
        train(first.folder, metric=metric)


def test_every_trial_of_a_conditional_space_logs_every_key(tmp_path):
    space = {"train.schedule": ["linear", "step"], "train.drop_factor": [2, 5]}
    fitwright.tune(ROWS, "y", recipe=short(search__space=space), out=tmp_path, progress=False)
    assert [line["params"].keys() for line in journal(tmp_path)] == [space.keys()] * 4
    logs = EventMultiplexer().AddRunsFromDirectory(str(tmp_path / "tensorboard"))
    logs.Reload()
    sessions = [
        it for own in logs.PluginRunToTagToContent("hparams").values() for it in own.values()
    ]
    logged = [set(parse_session_start_info_plugin_data(it).hparams) for it in sessions]
    assert logged == [set(space)] * 4


def test_categorical_columns_give_the_same_run_as_text(tmp_path):
    frame = ROWS.with_columns(pl.col("colour").cast(pl.Categorical))
    first = fitwright.train(frame, "y", recipe=SHORT, out=tmp_path / "a", progress=False)
    np.testing.assert_array_equal(
        first.predict_proba(NEW_ROWS), train(tmp_path / "b").predict_proba(NEW_ROWS)
    )


def test_a_misspelt_keyword_is_refused(tmp_path):
    with pytest.raises(fitwright.InputError, match="Did you mean 'trials'"):
        train(tmp_path / "c", trails=3)


def test_a_folder_of_another_version_is_refused_for_that_reason(tmp_path):
    folder = train(tmp_path / "a").folder
    identity = json.loads((folder / "run.json").read_text())
    older = identity | {"version of fitwright": "0.1.0", "data": ["hashed another way"]}
    (folder / "run.json").write_text(json.dumps(older))
    with pytest.raises(fitwright.InputError, match=r"holds a run of fitwright 0\.1\.0"):
        train(folder)
    assert fitwright.load(folder).target == train(tmp_path / "b").model.target
