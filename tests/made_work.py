"""What a step is given, made from a frame and recipe keys; and the settings in a finding's fix."""

import re
import shlex

import yaml

from fitwright.learners.network.executors import local_executor
from fitwright.learners.network.runner import Runner
from fitwright.modalities.opening import Opened
from fitwright.recipe.keys import build
from fitwright.report.progress import Progress
from fitwright.workflow.context import RunContext
from fitwright.workflow.setup import Custom, set_up


def context_on(frame, keys, **custom):
    recipe = build(keys | {"data.target": "y"})
    problem = set_up(Opened(frame), recipe, Custom(**custom), seal=False)[0]
    runner = Runner(problem, local_executor(1))
    return RunContext(runner, recipe, problem.resolve(recipe), 1, Progress(), None)


def settings_in(finding):
    words = [shlex.split(it)[0] for it in re.findall(r"--set ('.*?'|\S+)", finding.fix)]
    pairs = [word.split("=", 1) for word in words]
    return {key: yaml.safe_load(value.rstrip(".,")) for key, value in pairs}
