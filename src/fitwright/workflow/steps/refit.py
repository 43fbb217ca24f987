"""After step 9, under time order: train the same recipe again, to learn the latest rows."""

from dataclasses import replace

from fitwright.checks.outcome import divergence_findings
from fitwright.report.summary import Step
from fitwright.report.verdict import REFITTED
from fitwright.training.final import Final, fit_final
from fitwright.training.problem import Problem
from fitwright.workflow.work import Watcher, Work

TIME_SHARE = 0.3  # Of what a time limit leaves after the baselines.


def refit_on_all(work: Work, whole: Problem, tested: Final, test: Step) -> tuple[Step, Final]:
    """`whole` holds the test rows too. Gives step 9 with the refit told, and the model to save."""
    runner = replace(work.runner.apart(whole), watcher=Watcher(work.progress, None))
    final = fit_final(runner, whole.resolve(tested.predictor.recipe, {}))
    step = replace(
        test,
        headline=f"{test.headline} {REFITTED}",
        findings=test.findings + divergence_findings(whole, final.fits),
        facts=test.facts | {"refitted": True},
    )
    return step, final
