"""The recipe's keys in words, and a commented recipe for one's own data."""

import textwrap
from collections.abc import Iterator
from typing import Literal, get_args, get_origin

from fitwright.evaluation.metrics import METRICS
from fitwright.learners.network.layers.activations import ACTIVATIONS
from fitwright.learners.network.layers.initialisers import INITIALISERS
from fitwright.learners.network.losses import LOSSES
from fitwright.recipe.keys import KEYS, conditions, flatten, given, nest
from fitwright.recipe.text import FORMAT, inline
from fitwright.workflow.describe import describe_task
from fitwright.workflow.request import Request

_NAMED = {
    "metric": list(METRICS),
    "model.activation": list(ACTIVATIONS),
    "model.init": ["auto", *INITIALISERS],
    "train.loss": ["auto", *LOSSES],
}


def explain(key: str) -> str:
    field = KEYS[key]
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    parts = [field.description or ""]
    if names := _NAMED.get(key, choices):
        parts.append(f"One of {', '.join(f'`{name}`' for name in names)}.")
    for other, allowed in conditions(key).items():
        parts.append(f"Only when `{other}` is {' or '.join(f'`{it}`' for it in allowed)}.")
    return " ".join(parts)


def commented_recipe(request: Request) -> str:
    """Only what the user gave is set. A default written as a value would be pinned."""
    problem, _ = request.set_up(seal=False)
    own = given(request.recipe)
    values = flatten(problem.resolve(request.recipe).model_dump(mode="json"))

    def entry(key: str, indent: str) -> Iterator[str]:
        prefix = f"{indent}## "
        yield from textwrap.wrap(explain(key), 96, initial_indent=prefix, subsequent_indent=prefix)
        yield f"{indent}{'' if key in own else '# '}{key.split('.')[-1]}: {inline(values[key])}"

    lines = [
        f"## A recipe for {request.name!r}, predicting {describe_task(problem.dataset.target)}.",
        "## Lines with one # show the defaults for this data. Remove the # to pin a value: no",
        "## default and no search will then change it.",
        f"format: {FORMAT}",
    ]
    for name, content in nest(dict.fromkeys(KEYS)).items():
        if content is None:
            lines += entry(name, "")
        else:
            lines += [
                "",
                f"{name}:",
                *(it for key in content for it in entry(f"{name}.{key}", "  ")),
            ]
    return "\n".join(lines) + "\n"
