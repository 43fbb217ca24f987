"""How often a planted fault of training, or of its outcome, is named on real tables.

python benchmarks/training_findings.py --data DIR --tables quick [--codes CODE...]

Where a finding of steps 4 and 5 gives --set options, they are applied to see whether it goes.
"""

import re
import shlex
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import equinox as eqx
import jax
import numpy as np
import pandas as pd
import yaml
from tables import markdown, parser, tables

from fitwright.io.frames import as_frame
from fitwright.learners.network.executors import local_executor
from fitwright.learners.network.runner import Runner
from fitwright.modalities.opening import Opened
from fitwright.recipe.keys import build
from fitwright.report.progress import Progress
from fitwright.selection.search.journal import Journal
from fitwright.selection.search.plan import Plan
from fitwright.workflow.context import RunContext
from fitwright.workflow.setup import Custom, set_up
from fitwright.workflow.steps.baselines import score_baselines
from fitwright.workflow.steps.final_fit import fit
from fitwright.workflow.steps.first_epochs import first_epochs
from fitwright.workflow.steps.overfit import overfit
from fitwright.workflow.steps.search import tune
from fitwright.workflow.steps.test import open_test

ROWS = 1_000
PLAIN = {"preset": "textbook"}
ADAM = PLAIN | {"train.optimizer": "adam"}


class Faulty(eqx.Module):
    mlp: eqx.nn.MLP
    fault: Callable = eqx.field(static=True)

    def __call__(self, x):
        return self.fault(jax.vmap(self.mlp)(x))


@dataclass(frozen=True)
class Case:
    keys: dict = field(default_factory=dict)
    fault: Callable | None = None  # What a module of the user's own does to its outputs.
    target: Callable | None = None  # Changes the frame, given the table and a generator.

    def factory(self, inputs, outputs, key):
        return Faulty(eqx.nn.MLP(inputs, outputs, 64, 2, key=key), self.fault)


def normal(scale, depth=2, **model):
    model |= {"init": "normal", "init_scale": scale, "layers": [64] * depth}
    return PLAIN | {f"model.{key}": value for key, value in model.items()}


def shuffled(share):
    def change(frame, table, rng):
        y = frame[table.target].to_numpy()
        return frame.assign(
            **{table.target: np.where(rng.random(len(y)) < share, rng.permutation(y), y)}
        )

    return change


def following(frame, table, score):
    """The table's own target values, dealt out in the order of `score`."""
    return frame.assign(
        **{table.target: np.sort(frame[table.target].to_numpy())[score.argsort().argsort()]}
    )


def linear(frame, table, rng):
    x = table.parts(frame)[0].select_dtypes("number")
    score = ((x - x.mean()) / x.std()).fillna(0).to_numpy() @ rng.normal(size=x.shape[1])
    return following(frame, table, score + rng.normal(0, score.std() / 2, len(score)))


def many_levels(frame, table, rng):
    level = rng.integers(len(frame) // 5, size=len(frame))
    frame = following(frame, table, rng.random(len(frame))[level])
    return frame.assign(planted=[f"level {number}" for number in level])


TRAINING = {
    "initial-loss": {
        "weights of size 1": Case(normal(1)),
        "a module with outputs 100 times too large": Case(fault=lambda z: 100 * z),
    },
    "not-learning": {
        "a rate of 1e-7": Case({"train.lr": 1e-7}),
        "SGD at 1e-6": Case(PLAIN | {"train.lr": 1e-6}),
        "a module that stops the gradient": Case(fault=jax.lax.stop_gradient),
    },
    "diverged": {
        "a rate of 100": Case({"train.lr": 100}),
        "SGD at 100": Case(PLAIN | {"train.lr": 100}),
    },
    "cannot-overfit": {
        "a module with a sigmoid on its outputs": Case(fault=jax.nn.sigmoid),
        "one hidden unit, started at zero": Case(normal(0, 1) | {"model.layers": [1]}),
    },
    "symmetric-init": {
        "constant weights": Case({"model.init": "constant"}),
        "constant weights, textbook": Case(PLAIN | {"model.init": "constant"}),
    },
    "vanishing-gradients": {
        "10 sigmoid layers": Case(
            PLAIN | {"model.activation": "sigmoid", "model.layers": [64] * 10}
        ),
        "10 layers of weights of size 0.01": Case(normal(0.01, 10)),
    },
    "exploding-gradients": {"10 layers of weights of size 0.5": Case(normal(0.5, 10))},
    "dead-units": {"Adam at 1": Case(ADAM | {"train.lr": 1})},
    "saturated-units": {
        "tanh on weights of size 3": Case(normal(3, activation="tanh")),
        "tanh under Adam at 1": Case(ADAM | {"model.activation": "tanh", "train.lr": 1}),
    },
    "batch-mixing": {
        "a module that centres over the batch": Case(fault=lambda z: z - z.mean(0)),
        "a module that reverses the batch": Case(fault=lambda z: z[::-1]),
    },
}
OUTCOME = {
    "no-signal": {"shuffled targets": Case(target=shuffled(1))},
    "overfitting": {
        "a third of the targets shuffled, 200 plain epochs": Case(
            ADAM | {"train.epochs": 200, "train.lr": 0.003}, target=shuffled(1 / 3)
        )
    },
    "underfitting": {
        "an L2 penalty of 1": Case(PLAIN | {"regularize.l2": 1}),
        "two epochs at 3e-4": Case(PLAIN | {"train.epochs": 2, "train.lr": 3e-4}),
    },
    "baseline-wins": {
        "a linear target": Case(PLAIN, target=linear),
        "two epochs at 3e-4": Case(PLAIN | {"train.epochs": 2, "train.lr": 3e-4}),
    },
    "search-edge": {
        "rates of 1e-6 to 1e-4": Case(
            PLAIN
            | {"train.epochs": 10, "search.method": "grid"}
            | {"search.space": {"train.lr": {"log": [1e-6, 1e-4]}}}
        )
    },
    "more-data-helps": {
        "a target set by a category of five rows a level": Case(
            ADAM | {"validation.folds": 5, "train.epochs": 20}, target=many_levels
        )
    },
}


def work_for(case, table, seed, more=None):
    rng = np.random.default_rng(seed)
    frame = table.split(seed)[0].head(ROWS)
    frame = case.target(frame, table, rng) if case.target else frame
    keys = case.keys | (more or {})
    if keys.get("model.init") == "auto":
        keys.pop("model.init_scale", None)
    recipe = build(keys | {"data.target": table.target, "seed": seed})
    custom = Custom(case.factory if case.fault else None)
    problem, prepared = set_up(Opened(as_frame(frame)), recipe, custom, seal=True)
    runner = Runner(problem, local_executor(1))
    return RunContext(runner, recipe, problem.resolve(recipe), 1, Progress(), None), prepared.test


def findings_for(code, case, table, seed, more=None):
    context, test = work_for(case, table, seed, more)
    if code in TRAINING:
        return (overfit if code == "cannot-overfit" else first_epochs)(context).findings
    if code == "search-edge":
        return tune(context, Plan.of(context.problem, context.recipe), Journal(), {})[0].findings
    step, baselines = score_baselines(context)
    if code == "no-signal":
        return step.findings
    step, final = fit(context, context.default, baselines)
    if code != "baseline-wins":
        return step.findings
    with tempfile.TemporaryDirectory() as folder:
        return open_test(context, test, final, baselines, 0, Path(folder) / "run").findings


def settings_in(fix):
    pairs = [shlex.split(it)[0].split("=", 1) for it in re.findall(r"--set ('.*?'|\S+)", fix)]
    return {key: yaml.safe_load(value.rstrip(".,")) for key, value in pairs}


def main():
    options = parser(__doc__)
    options.add_argument("--codes", nargs="+", default=[*TRAINING, *OUTCOME])
    options.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = options.parse_args()
    results, cured = defaultdict(list), defaultdict(list)
    for table in tables(arguments.data, arguments.tables):
        for code in arguments.codes:
            for name, case in (TRAINING | OUTCOME)[code].items():
                for seed in arguments.seeds:
                    findings = findings_for(code, case, table, seed)
                    found = [it for it in findings if it.code == code]
                    results[code, name].append(bool(found))
                    if not found:
                        others = [it.code for it in findings]
                        print(f"missed {code}, {name}: {table.name}, seed {seed}; found {others}")
                    elif code in TRAINING and (more := settings_in(found[0].fix)):
                        after = findings_for(code, case, table, seed, more)
                        cured[code, name].append(all(it.code != code for it in after))

    def tally(flags):
        return f"{sum(flags)} of {len(flags)}" if flags else ""

    rows = [(f"`{key[0]}`", key[1], tally(it), tally(cured[key])) for key, it in results.items()]
    rows.append(("All", "", *(tally([*chain(*it.values())]) for it in (results, cured))))
    print(markdown(pd.DataFrame(rows, columns=["Code", "Planted", "Named", "Gone after the fix"])))


if __name__ == "__main__":
    main()
