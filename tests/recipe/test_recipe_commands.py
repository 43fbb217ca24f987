"""`init` writes a recipe, `train` follows it, and `compare` tells two apart."""

import json

from made_tables import table

from fitwright.cli import main
from fitwright.recipe.keys import KEYS, build, given, in_effect
from fitwright.recipe.text import read_values


def test_init_pins_only_what_was_given_and_shows_the_defaults_that_train_uses(tmp_path, capsys):
    data, recipe = tmp_path / "rows.csv", tmp_path / "recipe.yaml"
    table(120).rename({"y": "no", "x3": "a: b\n#c"}).write_csv(data)
    pinned = ["--target=no", "--drop=a: b\n#c", "--set=preset=textbook", "--set=model.layers=[]"]
    assert main(["init", str(data), *pinned, "--out", str(recipe)]) == 0
    assert given(build(read_values(recipe))) == {
        "preset": "textbook",
        "data.target": ["no"],
        "data.drop": ["a: b\n#c"],
        "model.layers": [],
    }
    assert main(["init", str(data), *pinned, "--out", str(recipe)]) == 2

    runs = [str(tmp_path / name) for name in ("first", "second")]
    for out, more in zip(runs, [[], ["--set=train.lr=0.03"]], strict=True):
        assert main(["train", str(data), "--recipe", str(recipe), "--out", out, *more]) == 0
    recipe.write_text(recipe.read_text().replace("## ", "##").replace("# ", ""))
    shown = read_values(recipe)
    assert shown.keys() == KEYS.keys()
    used = in_effect(build(read_values(tmp_path / "first" / "recipe.yaml")))
    assert in_effect(build(shown | {"search.trials": 0})) == used

    capsys.readouterr()
    assert main(["compare", *runs, "--json"]) == 0
    compared = json.loads(capsys.readouterr().out)
    assert compared["differences"] == {"train.lr": [used["train.lr"], 0.03]}
    assert compared["cautions"] == []
