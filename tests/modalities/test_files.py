"""Image folders, .npz, IDX and .ts files, as people save them."""

import gzip

import numpy as np
import pytest
from made_signals import images
from PIL import Image

from fitwright import InputError
from fitwright.modalities.image.source import ImageSet
from fitwright.modalities.opening import open_source
from fitwright.recipe.data import DataOptions

PICTURE = np.kron(np.arange(12, dtype=np.uint8).reshape(3, 4) * 20, np.ones((8, 8), np.uint8))


def opened(path, **options):
    return open_source(path, DataOptions(**options))


def save(image, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)


def test_depths_modes_sizes_and_turns_give_the_same_picture(tmp_path):
    plain, turned = Image.fromarray(PICTURE), Image.Exif()
    turned[0x0112] = 6
    save(plain, tmp_path / "a/plain.png")
    save(Image.fromarray(PICTURE.astype(np.uint16) * 257), tmp_path / "a/deep.png")
    save(plain.rotate(90, expand=True), tmp_path / "a/turned.JPG", exif=turned, quality=100)
    save(plain.convert("P"), tmp_path / "b/palette.png")
    save(plain.convert("CMYK"), tmp_path / "b/print.jpeg", quality=100)
    save(plain.resize((64, 48), Image.Resampling.NEAREST), tmp_path / "b/deeper/large.png")
    ink = np.dstack([np.zeros_like(PICTURE), 255 - PICTURE])
    save(Image.fromarray(ink), tmp_path / "b/clear.png")
    pixels = opened(tmp_path).source.pixels
    assert pixels.shape == (7, 24, 32, 3)
    assert np.abs(pixels - PICTURE[..., None].astype(float)).mean((1, 2, 3)).max() < 3


def test_hidden_folders_are_skipped_and_other_files_are_named(tmp_path):
    for name in ("a/1.png", "b/1.png", ".ipynb_checkpoints/1.png", "a/.hidden/1.png", "a/._1.png"):
        save(Image.fromarray(PICTURE), tmp_path / name)
    for name in ("a/Thumbs.db", "b/photo.heic"):
        (tmp_path / name).write_text("x")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    found = opened(tmp_path).source
    assert found.frame.rows() == [("a/1.png", "a"), ("b/1.png", "b")]
    assert found.pixels.dtype == np.uint8
    assert [it.message for it in found.findings] == ["Left out as not images: 'photo.heic'."]


def test_train_and_test_folders_are_the_split(tmp_path):
    for name in ("training_set/a/1.png", "training_set/b/1.png", "val/a/2.png"):
        save(Image.fromarray(PICTURE), tmp_path / name)
    save(Image.new("RGB", (5, 5)), tmp_path / "test/b/1.png")
    (tmp_path / "runs").mkdir()
    found = opened(tmp_path, image_size=16)
    assert (found.source.pixels.shape, found.test.pixels.shape) == ((3, 12, 16, 1), (1, 12, 16, 1))


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


def test_idx_files_find_their_labels_and_their_test_set(tmp_path):
    X, y = images()[0][..., 0], np.arange(60, dtype=np.uint8) % 3
    for part, rows in (("train", slice(50)), ("t10k", slice(50, None))):
        (tmp_path / f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(X[rows])))
        (tmp_path / f"{part}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(y[rows])))
    found = opened(tmp_path)
    np.testing.assert_array_equal(found.test.pixels[..., 0], X[50:])
    assert found.source.frame["y"].to_list() == y[:50].tolist()
    (tmp_path / "cut").write_bytes(idx(X)[:-1])
    with pytest.raises(InputError, match="cut short"):
        opened(tmp_path / "cut")
    (tmp_path / "huge").write_bytes(bytes([0, 0, 8, 3]) + b"\xff" * 12)
    with pytest.raises(InputError, match="too much"):
        opened(tmp_path / "huge")


def test_an_npz_of_three_axes_says_how_it_was_read(tmp_path):
    X, y = images()
    np.savez(
        path := tmp_path / "data.npz",
        x_train=X[..., 0],
        y_train=y,
        x_test=X[:5, ..., 0],
        y_test=y[:5],
    )
    guessed, told = opened(path), opened(path, kind="sequence")
    assert (
        isinstance(guessed.test, ImageSet) and "grey images" in guessed.source.findings[0].message
    )
    assert told.test.lengths.tolist() == [10] * 5 and not told.source.findings


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": np.array([[1], [1, 2]], object)}, "never opened"),
        ({"data": np.zeros(3)}, "'data'. It needs `X`"),
        ({"X": np.zeros((2, 3, 1)), "lengths": [2, 4]}, "from 1 to 3"),
        ({"X": np.zeros((2, 3, 1)), "y": [1, 2, 3, 4]}, "2 examples, but 4 labels"),
        ({"X": np.full((2, 3, 1), "a")}, "are numbers"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_wrong_npz_is_refused(arrays, message, tmp_path):
    np.savez(tmp_path / "data.npz", **arrays)
    with pytest.raises(InputError, match=message):
        opened(tmp_path / "data.npz")


TS = "# A comment\n@problemName x\n@classLabel true 01 b\n@data\n1,2,?:4,5,6:01\n\n7:8: b \n"


@pytest.mark.parametrize(
    "content", [TS.encode(), TS.replace("\n", "\r\n").encode("utf-8-sig"), TS.encode("utf-16")]
)
def test_a_ts_file_gives_sequences_of_unequal_length(content, tmp_path):
    (tmp_path / "x.ts").write_bytes(content)
    found = opened(tmp_path / "x.ts")
    assert (found.task, found.source.frame["y"].to_list()) == ("classification", ["01", "b"])
    assert found.source.lengths.tolist() == [3, 1]
    np.testing.assert_array_equal(found.source.steps, [[1, 4], [2, 5], [np.nan, 6], [7, 8]])


@pytest.mark.parametrize("line", ["1,2:b", "1,x:2,3:b"])
def test_a_wrong_ts_line_is_named(line, tmp_path):
    (tmp_path / "x.ts").write_text(TS + line)
    with pytest.raises(InputError, match="Line 8"):
        opened(tmp_path / "x.ts")


@pytest.mark.parametrize(
    ("shape", "advice", "options", "axes"),
    [
        ((5, 9, 9), "data.kind=sequences", {"kind": "sequences"}, (0, 1, 2)),
        ((5, 12, 9), "data.kind=images", {"kind": "images"}, (0, 1, 2)),
        ((5, 3, 40), "X.transpose(0, 2, 1)", {}, (0, 2, 1)),
    ],
)
def test_the_advice_on_a_guessed_kind_ends_the_guess(shape, advice, options, axes, tmp_path):
    np.savez(path := tmp_path / "data.npz", X=np.ones(shape))
    assert advice in opened(path).source.findings[0].fix
    np.savez(path, X=np.ones(shape).transpose(axes))
    assert not opened(path, **options).source.findings


def test_the_advice_on_channels_first_ends_the_refusal():
    with pytest.raises(InputError, match=r"X\.transpose\(0, 2, 3, 1\)"):
        opened(X := np.zeros((5, 3, 9, 9)))
    assert opened(X.transpose(0, 2, 3, 1)).source.pixels.shape == (5, 9, 9, 3)
