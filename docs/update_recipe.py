"""Write the tables of docs/recipe.md from the schema: python docs/update_recipe.py"""

from pathlib import Path
from typing import get_args

from fitwright.columns.schema import Schema
from fitwright.modalities.table.modality import TableModality
from fitwright.recipe.defaults import resolve
from fitwright.recipe.keys import KEYS, applies, build, flatten
from fitwright.recipe.shape import ProblemShape
from fitwright.recipe.text import inline
from fitwright.workflow.template import explain

PAGE, HEADING = Path(__file__).with_name("recipe.md"), "## Keys\n"
SHAPES = [
    ProblemShape(TableModality(Schema(columns=())), task, rows, columns)
    for task in ("binary", "multiclass", "regression")
    for rows, columns in [(100, 5), (5_000, 500), (1_000_000, 30)]
]


def defaults(values):
    """Each key's default in words, in a recipe that sets only `values`."""
    recipes = [resolve(build(values), shape) for shape in SHAPES]
    dumps = [flatten(recipe.model_dump(mode="json")) for recipe in recipes]
    found = {key: {inline(dump[key]) for dump in dumps} for key in KEYS}
    shown = {key: f"`{min(it)}`" if len(it) == 1 else "by the data" for key, it in found.items()}
    return shown, recipes[0]


def table(head, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])


def key_tables():
    tuned, plain = defaults({})[0], defaults({"preset": "textbook"})[0]
    sections = {}
    for key in KEYS:
        section, _, name = key.rpartition(".")
        textbook = "" if plain[key] == tuned[key] else plain[key]
        row = [f"`{name}`", tuned[key], textbook, explain(key)]
        sections.setdefault(f"`{section}`" if section else "Top level", []).append(row)
    head = ["Key", "Default", "Textbook", "Meaning"]
    return [f"### {title}\n\n{table(head, rows)}" for title, rows in sections.items()]


def optimiser_table():
    keys = ["train.lr", "train.momentum", "train.beta2", "regularize.weight_decay", "train.epochs"]
    rows = []
    for preset in ("default", "textbook"):
        for name in get_args(KEYS["train.optimizer"].annotation):
            shown, recipe = defaults({"preset": preset, "train.optimizer": name})
            rows.append([preset, name, *(shown[key] * applies(recipe, key) for key in keys)])
    head = ["Preset", "Optimiser", *(f"`{key.split('.')[1]}`" for key in keys)]
    return f"## Defaults by optimiser\n\n{table(head, rows)}"


def current_page():
    introduction = PAGE.read_text("utf-8").partition(HEADING)[0]
    return "\n".join([introduction + HEADING, *key_tables(), optimiser_table()])


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
