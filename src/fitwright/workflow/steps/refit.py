"""After step 9, under time order: train the same recipe again, to learn the latest rows."""

from dataclasses import replace

from fitwright.checks.outcome import divergence_findings
from fitwright.learners.network.problem import Problem
from fitwright.report.summary import Step
from fitwright.report.verdict import REFITTED
from fitwright.selection.final import Final
from fitwright.workflow.context import RunContext, Watcher
from fitwright.workflow.fit_model import fit_model

TIME_SHARE = 0.3  # Of what a time limit leaves after the baselines.


def refit_on_all(
    context: RunContext, whole: Problem, tested: Final, test: Step
) -> tuple[Step, Final]:
    """`whole` holds the test rows too. Gives step 9 with the refit told, and the model to save."""
    runner = replace(context.runner.apart(whole), watcher=Watcher(context.progress, None))
    final = fit_model(runner, tested.predictor.recipe, None)
    step = replace(
        test,
        headline=f"{test.headline} {REFITTED}",
        findings=test.findings + divergence_findings(whole, final.fits),
        facts=test.facts | {"refitted": True},
    )
    return step, final
