import errno
import json
import os
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from model.small_models import mixed, model

import fitwright
from fitwright.columns.schema import Schema
from fitwright.errors import InputError
from fitwright.model import file

NEW = mixed(30, seed=1)


@pytest.fixture
def path(tmp_path):
    model().save(tmp_path / file.FILE_NAME)
    return tmp_path / file.FILE_NAME


def rewrite(path, change):
    """Change the description and tensors, with a checksum that matches."""
    with safetensors.safe_open(path, "numpy") as opened:
        header = opened.metadata()
    description, tensors = json.loads(header["fitwright"]), safetensors.numpy.load_file(path)
    change(header, description, tensors)
    text = header["fitwright"] = json.dumps(description)
    safetensors.numpy.save_file(tensors, path, header | {"sha256": file._digest(text, tensors)})


def test_answers_are_the_same_twice_alone_and_after_reloading(path):
    expected = model().predict_proba(NEW)
    for place in (path, path.parent):
        np.testing.assert_array_equal(fitwright.load(place).predict_proba(NEW), expected)
    np.testing.assert_allclose(model().predict_proba(NEW[7]), expected[7:8], atol=1e-6)


def test_the_file_holds_no_identifiers(path):
    assert b"town 3" in path.read_bytes()
    assert b'"00017' not in path.read_bytes()


def test_every_cut_is_refused_by_name(path):
    content = path.read_bytes()
    for size in [0, 7, 8, *np.linspace(9, len(content) - 1, 30, dtype=int)]:
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match=r"model\.safetensors .*damaged or cut short"):
            fitwright.load(path)


def test_a_changed_bit_is_refused_wherever_it_is(path):
    content = path.read_bytes()
    for at in np.random.default_rng(0).integers(len(content), size=200):
        path.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        with pytest.raises(InputError, match=r"model\.safetensors"):
            fitwright.load(path)


def test_a_pickle_is_refused_and_never_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (path := tmp_path / "model.pkl").write_bytes(pickle.dumps(Touch()))
    with pytest.raises(InputError, match="pickles are never opened"):
        fitwright.load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _, __: header.update(format_version="4"), "format 4, newer.*Upgrade"),
        (lambda header, _, __: header.pop("format_version"), "not a fitwright model"),
        (lambda _, saved, __: saved.update(learners={}), "damaged"),
        (
            lambda _, saved, __: saved["learners"]["network"]["networks"][0]["model"].update(
                layers=[9]
            ),
            "do not fit",
        ),
        (
            lambda _, saved, __: saved["learners"]["network"]["networks"][0]["model"].update(
                layers=[50_000] * 3
            ),
            "limit",
        ),
        (lambda _, saved, __: saved["schema"]["columns"].pop(0), "damaged"),
        (lambda _, __, tensors: tensors.pop("network.encoder.0.centre"), "damaged"),
    ],
)
def test_a_newer_or_inconsistent_file_is_refused(path, change, message):
    rewrite(path, change)
    with pytest.raises(InputError, match=message):
        fitwright.load(path)


def test_a_full_disk_leaves_the_previous_model(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        model("regression").save(path)
    assert [it.read_bytes() for it in path.parent.iterdir()] == [before]


def test_a_description_too_long_for_a_header_is_stored_as_a_tensor(tmp_path):
    model = fitwright.load(Path(__file__).parents[1] / "fixtures/format_1/model.safetensors")
    first, *others = model.schema.columns
    long = first.model_copy(update={"reason": "é" * 18_000_000})  # 108 MB as JSON.
    replace(model, schema=Schema(columns=(long, *others))).save(tmp_path / "long")
    assert fitwright.load(tmp_path / "long").schema.columns[0] == long
