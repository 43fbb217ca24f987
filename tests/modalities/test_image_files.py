"""Folders of splits, broken files, and what cameras and instruments write."""

import struct
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageFile

import fitwright
from fitwright import InputError
from fitwright.columns.input_spec import InputSpec
from fitwright.io import image_file
from fitwright.modalities.opening import open_source
from fitwright.recipe.data import DataOptions
from fitwright.workflow.predict import predict_file

PICTURE = np.kron(np.arange(12, dtype=np.uint8).reshape(3, 4) * 23, np.ones((8, 8), np.uint8))
ORIENTATION = 0x0112


def opened(path, saved=None):
    return open_source(path, DataOptions(), saved)


def save(pixels, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)


def fill(root, tops, classes=("cat", "dog")):
    for top in tops:
        for name in classes:
            save(PICTURE, root / top / name / "1.png")


def labels(source):
    return source.frame["y"].to_list()


@pytest.mark.parametrize(
    ("training", "test"),
    [
        (["training", "validation"], ["evaluation"]),
        (["Train", "dev"], ["Hold-out"]),
        (["train", "eval"], ["test"]),
        (["pets_train", "val_set", "train_v2"], ["TestImages"]),
        (["train", "valid"], []),
        (["pets/train"], ["pets/test"]),
        (["seg_train/seg_train"], ["seg_test/seg_test"]),
    ],
    ids=str,
)
def test_folders_named_as_splits_are_splits(training, test, tmp_path):
    fill(tmp_path, training + test)
    found = opened(tmp_path)
    assert labels(found.source) == ["cat", "dog"] * len(training)
    assert (labels(found.test) if found.test else []) == ["cat", "dog"] * len(test)


@pytest.mark.parametrize(
    ("classes", "within"),
    [
        (["bus", "train"], [""]),
        (["invalid", "valid"], [""]),
        (["cat", "dog"], ["images"]),
        (["cat", "dog"], ["test", "train"]),
    ],
    ids=str,
)
def test_folders_that_only_resemble_splits_are_classes(classes, within, tmp_path):
    fill(tmp_path, classes, within)
    assert sorted(set(labels(opened(tmp_path).source))) == classes


@pytest.mark.parametrize("tops", [["north", "south"], ["extra", "test", "train"]], ids=str)
def test_top_folders_with_the_same_folders_within_are_refused_with_two_ways_out(tops, tmp_path):
    fill(root := tmp_path / "photos", tops)
    with pytest.raises(InputError, match="If the classes are 'cat', 'dog'"):
        opened(root)
    (outer := tmp_path / "outer").mkdir()
    root.rename(outer / "train")
    assert sorted(set(labels(opened(outer).source))) == tops
    (outer / "train").rename(root)
    for top in set(tops) - {"train", "test"}:
        (root / top).rename(root / f"{top}_train")
    assert set(labels(opened(root).source)) == {"cat", "dog"}


def test_a_training_folder_beside_loose_images_is_no_class(tmp_path):
    fill(tmp_path, ["train"])
    save(PICTURE, tmp_path / "unlabelled/1.png")
    with pytest.raises(InputError, match="rename 'unlabelled'"):
        opened(tmp_path)


def test_a_class_with_no_readable_image_is_named(tmp_path):
    fill(tmp_path, [""])
    for name in ("owl/1.HEIC", "notes/labels.txt"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("not decoded")
    (lost,) = (it for it in opened(tmp_path).source.findings if it.severity == "warning")
    assert "'owl'" in lost.message and "notes" not in lost.message
    (tmp_path / "owl/1.HEIC").unlink()
    save(PICTURE, tmp_path / "owl/1.png")
    assert [it.code for it in opened(tmp_path).source.findings] == ["other-files"]


@pytest.mark.parametrize("name", ["test/1.png", "test/cat/1.heic"])
def test_a_test_folder_that_cannot_be_used_is_named(name, tmp_path):
    fill(tmp_path, ["train"])
    assert not opened(tmp_path).source.findings
    save(PICTURE, tmp_path / name, format="PNG")
    found = opened(tmp_path)
    (finding,) = found.source.findings
    assert found.test is None and finding.code == "unused-folder" and "'test'" in finding.message


def spoil(folder):
    """Gives the broken files' names. The cut ones are in colour, and of another size."""
    noise = np.random.default_rng(0).integers(0, 255, (50, 50, 3), np.uint8)
    cut = [f"cut.{suffix}" for suffix in ("jpg", "png", "gif", "bmp", "tif", "webp")]
    for name in cut:
        save(noise, folder / name)
        content = (folder / name).read_bytes()
        (folder / name).write_bytes(content[: len(content) * 2 // 3])
    (folder / "empty.jpg").write_bytes(b"")
    (folder / "page.jpg").write_text("<html>Not found</html>")
    (folder / "link.png").symlink_to(folder / "gone")
    return [*cut, "empty.jpg", "page.jpg", "link.png"]


def test_broken_images_are_left_out_and_all_named(tmp_path, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    fill(tmp_path, [""])
    clean, broken = opened(tmp_path).source, spoil(tmp_path / "cat")
    found = opened(tmp_path).source
    assert found.frame.equals(clean.frame)
    np.testing.assert_array_equal(found.pixels, clean.pixels)
    (finding,) = found.findings
    assert finding.severity == "warning" and "9 of 11" in finding.message
    assert all(f"cat/{name}'" in finding.message for name in broken)
    assert ImageFile.LOAD_TRUNCATED_IMAGES


def test_every_other_file_is_predicted_and_the_broken_ones_are_named(tmp_path):
    model = fitwright.load(Path(__file__).parents[1] / "fixtures/format_2/images_conv.safetensors")
    fill(photos := tmp_path / "photos", [""])
    clean, broken = model.predict_proba(photos), spoil(photos / "cat")
    _, findings = predict_file(model, photos, tmp_path / "out.csv", (), (), None)
    assert pl.read_csv(tmp_path / "out.csv")["file"].to_list() == ["cat/1.png", "dog/1.png"]
    (finding,) = (it for it in findings if it.code == "unreadable-images")
    assert all(name in finding.message for name in broken)
    with pytest.warns(UserWarning, match="9 of 11"):
        np.testing.assert_array_equal(model.predict_proba(photos), clean)


def test_with_no_readable_image_the_reason_is_given(tmp_path):
    (tmp_path / "only.jpg").write_bytes(b"")
    with pytest.raises(InputError, match=r"'only\.jpg' \(empty\)"):
        opened(tmp_path / "only.jpg")


def exif_of(*entries):
    """Each entry is a tag, its type, its count and four bytes."""
    table = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + table + bytes(4)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize("odd", [(0x011A, 2, 3, b"72"), (0x010F, 11, 1, b"\0\0\x80?")])
def test_a_mistyped_tag_does_not_stop_a_photo_from_being_turned(odd, suffix, tmp_path):
    exif = exif_of((ORIENTATION, 3, 1, b"\6"), odd)
    save(np.rot90(PICTURE), file := tmp_path / f"turned.{suffix}", exif=exif, quality=100)
    assert np.abs(opened(file).source.pixels[0, ..., 0] - PICTURE.astype(float)).mean() < 2


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_a_rotated_tiff_is_turned_once(orientation, turns, compression, tmp_path):
    options = {"tiffinfo": {ORIENTATION: orientation}, "compression": compression}
    save(np.rot90(PICTURE, turns), tmp_path / "turned.tif", **options)
    np.testing.assert_array_equal(opened(tmp_path).source.pixels[0, ..., 0], PICTURE)


@pytest.mark.parametrize(
    ("dtype", "white"),
    [("f4", 1), ("f4", 255), ("f4", 65_535), ("i4", 255), ("i4", 65_535), ("i4", 2**31 - 1)],
)
def test_float_and_32_bit_tiffs_share_one_scale_which_the_model_keeps(dtype, white, tmp_path):
    dark = PICTURE // 250
    for name, pixels in (("bright", PICTURE), ("dark", dark)):
        save((pixels * (white / 255)).astype(dtype), tmp_path / f"{name}.tif")
    found = opened(tmp_path).source
    np.testing.assert_allclose(found.pixels[..., 0], [PICTURE, dark], atol=0.01)
    alone = opened(tmp_path / "dark.tif", found.schema(found.example)).source
    np.testing.assert_array_equal(alone.pixels[0], found.pixels[1])


def test_a_model_stored_without_a_scale_reads_tiffs_as_it_did_in_training(tmp_path):
    save(PICTURE.astype(np.float32), tmp_path / "float.tif")
    save(PICTURE.astype(np.int32), tmp_path / "integer.tif")
    found = opened(tmp_path).source
    stored = found.schema(found.example).with_spec(
        InputSpec(kind="images", size=(24, 32), white=255)
    )
    pixels = opened(tmp_path, stored).source.pixels[..., 0]
    np.testing.assert_allclose(pixels, [PICTURE * 255.0, PICTURE / 257], rtol=1e-6)


def test_blank_pixels_of_a_float_tiff_are_black(tmp_path):
    save(np.where(PICTURE, PICTURE / 255, np.nan).astype(np.float32), tmp_path / "masked.tif")
    np.testing.assert_allclose(opened(tmp_path).source.pixels[0, ..., 0], PICTURE, atol=0.01)


def test_a_photo_of_200_megapixels_is_read_and_pillows_limit_is_put_back(tmp_path):
    photo, limit = Image.new("L", (16_320, 12_240)), Image.MAX_IMAGE_PIXELS
    photo.paste(200, (0, 0, 8_160, 12_240))
    photo.save(tmp_path / "large.jpg")
    pixels = opened(tmp_path).source.pixels
    assert pixels.shape == (1, 48, 64, 1) and pixels[0, 9, [9, 50], 0].tolist() == [200, 0]
    assert limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize("mode", ["RGBA", "P", "1", "F"])
def test_a_large_image_read_in_strips_is_the_same_picture(mode, tmp_path, monkeypatch):
    large = np.kron(PICTURE, np.ones((20, 20), np.uint8))
    Image.fromarray(large).convert(mode).save(tmp_path / "large.tif")
    whole = opened(tmp_path).source.pixels
    monkeypatch.setattr(image_file, "_LARGE", 100_000)
    monkeypatch.setattr(image_file, "_STRIP", 80_000)
    np.testing.assert_allclose(opened(tmp_path).source.pixels, whole.astype(float), atol=4)


def test_an_image_over_the_limit_is_left_out_before_it_is_decoded(tmp_path):
    fill(tmp_path, [""])
    save(PICTURE, file := tmp_path / "cat/vast.bmp")
    content = file.read_bytes()
    file.write_bytes(content[:18] + struct.pack("<ii", 30_000, 30_000) + content[26:])
    assert "over the limit of 500 megapixels" in opened(tmp_path).source.findings[0].message
