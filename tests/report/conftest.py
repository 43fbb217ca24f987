"""One tiny run for each task. Their names and labels are markup of every kind."""

import polars as pl
import pytest
from made_tables import table
from short_runs import RATES, short

import fitwright

SCRIPT = '<script>document.title="run"</script>'
IMAGE = "<img src=x.png>[red]"
ESCAPE = "\x1b[2J[/bold]"
LABELS = {"yes": "<b>yes</b>", "no": "no</td>&amp;", "low": '"><i>low', "top": "[link=x]top"}


def marked_up(task):
    frame = table(200, task)
    if task != "regression":
        frame = frame.with_columns(pl.col("y").replace(LABELS))
    if task == "binary":
        frame = frame.with_columns(x3=(pl.col("y") == LABELS["yes"]) + pl.col("x3") / 100)
    frame = frame.with_columns(pl.col("colour").replace({"red": "<u>red</u>"}))
    return frame.rename({"x0": SCRIPT, "x3": IMAGE, "x2": ESCAPE, "y": "<em>y</em>"})


@pytest.fixture(scope="session")
def markup():
    return {"script": SCRIPT, "image": IMAGE, "escape": ESCAPE, "labels": LABELS}


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    """By task, and "train" for a run with no search and no test. The binary table has a leak."""
    root, made = tmp_path_factory.mktemp("runs"), {}

    def run_of(name):
        if name not in made:
            command, task = (
                (fitwright.train, "regression") if name == "train" else (fitwright.run, name)
            )
            search = {"search.space": RATES, "search.method": "random", "search.trials": 4}
            recipe = short(train__lr=0.02) if name == "train" else short() | search
            if name == "multiclass":
                recipe["regularize.swap"] = 0.3
            options = {"recipe": recipe, "out": root / name, "progress": False}
            made[name] = command(marked_up(task), "<em>y</em>", **options)
        return made[name]

    return run_of
