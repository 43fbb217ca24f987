"""After step 9, under time order: train the same recipe again, to learn the latest rows."""

from dataclasses import replace

from fitwright.checks.extremes import check_extremes
from fitwright.checks.outcome import divergence_findings
from fitwright.learners.network.problem import Problem
from fitwright.report.summary import Step
from fitwright.report.verdict import NOT_REFITTED, REFITTED
from fitwright.selection.final import Final
from fitwright.workflow.context import RunContext, Watcher
from fitwright.workflow.fit_model import fit_model
from fitwright.workflow.steps.final_fit import describe_model

TIME_SHARE = 0.3  # Of what a time limit leaves after the baselines.


def refit_on_all(
    context: RunContext, whole: Problem, tested: Final, test: Step
) -> tuple[Step, Final]:
    """`whole` holds the test rows too. Gives step 9 with the refit told, and the model to save."""
    has_extremes = any(finding.code == "extreme-target" for finding in test.findings)
    if has_extremes and check_extremes(whole.dataset, context.recipe.data):
        headline = f"{test.headline} {NOT_REFITTED}"
        return replace(test, headline=headline, facts=test.facts | {"refitted": False}), tested
    runner = replace(context.runner.apart(whole), watcher=Watcher(context.progress, None))
    final = fit_model(runner, tested.predictor.recipe, None)
    step = replace(
        test,
        headline=f"{test.headline} {REFITTED}",
        findings=test.findings + divergence_findings(whole, final.networks.fits),
        facts=test.facts | {"refitted": True, "model": describe_model(final.predictor.shares)},
    )
    return step, final
