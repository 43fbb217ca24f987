import pytest
from made_files import saved

from fitwright.errors import InputError
from fitwright.limits import MAX_RECIPE_BYTES
from fitwright.recipe.keys import build
from fitwright.recipe.text import read_values

RECIPE = "data:\n  target: größe\n  drop: [no, on, 1e3, 007]\ntrain:\n  lr: 1e-3\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("space", [" ", "\xa0"])
def test_a_recipe_saved_on_windows_keeps_its_column_names(encoding, space, tmp_path):
    content = RECIPE.replace("\n", "\r\n").replace(" ", space).encode(encoding)
    recipe = build(read_values(saved(tmp_path, content)))
    assert (recipe.data.target, recipe.data.drop) == (("größe",), ("no", "on", "1e3", "007"))
    assert recipe.train.lr == 0.001


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("#" * (MAX_RECIPE_BYTES + 1), "over the limit"),
        ("a: " + "[" * 5000, "nests deeper"),
        ("a: &a [*a]", "aliases"),
        ("seed: !!python/object/apply:os.getpid []", "line 1"),
        ("format: 3", "format 3"),
    ],
    ids=["size", "nesting", "aliases", "code", "newer"],
)
def test_an_excessive_or_newer_recipe_is_refused(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_values(saved(tmp_path, content))


def test_merge_keys_are_applied_and_may_be_overridden(tmp_path):
    content = """
slow: &slow {lr: 1e-3, epochs: 9}
short: &short {<<: *slow, epochs: 4}
train:
  <<: [*short, {batch_size: 8}]
  lr: 0.5
data: {drop: [<<]}
"""
    recipe = build(read_values(saved(tmp_path, content)))
    assert (recipe.train.lr, recipe.train.epochs, recipe.train.batch_size) == (0.5, 4, 8)
    assert recipe.data.drop == ("<<",)
    with pytest.raises(InputError, match="'lr' is given twice"):
        read_values(saved(tmp_path, content.replace("lr: 0.5", "lr: 0.5\n  lr: 0.6")))
    with pytest.raises(InputError, match="no key 'trian'"):
        build(read_values(saved(tmp_path, "trian: &unused {lr: 1}")))
