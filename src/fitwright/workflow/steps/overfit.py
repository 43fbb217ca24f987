"""Step 5: with regularisation off, one small batch must be fitted almost exactly."""

from fitwright.checks.capacity import check_capacity, memorise
from fitwright.learners.network.probe import Probe
from fitwright.report.summary import Step
from fitwright.workflow.context import RunContext


def overfit(context: RunContext) -> Step:
    if not context.default.model.layers and context.problem.factory is None:
        return Step("overfit", "Skipped: a linear model cannot learn rows by heart.", skipped=True)
    probe = Probe(context.problem, context.default)
    if (attempt := memorise(probe)) is None:
        return Step("overfit", "Skipped: a batch holds no two rows that differ.", skipped=True)
    findings = check_capacity(attempt, probe)
    learnt = "not learnt" if findings else "learnt"
    headline = (
        f"{attempt.rows} rows were {learnt} by heart in {attempt.steps[-1]} "
        f"steps: the {attempt.measure} went from {attempt.errors[0]:.3g} to {attempt.best:.2g}."
    )
    evidence = {
        "rows": attempt.rows,
        "steps": attempt.steps,
        "losses": attempt.errors,
        "goal": attempt.goal,
        "measure": attempt.measure,
    }
    return Step("overfit", headline, findings, evidence)
