"""Step 5: with regularisation off, one small batch must be fitted almost exactly."""

from fitwright.checks.capacity import check_capacity, memorise
from fitwright.report.summary import Step
from fitwright.training.probe import Probe
from fitwright.workflow.work import Work


def overfit(work: Work) -> Step:
    if not work.default.model.layers and work.problem.factory is None:
        return Step("overfit", "Skipped: a linear model cannot learn rows by heart.", skipped=True)
    probe = Probe(work.problem, work.default)
    if (attempt := memorise(probe)) is None:
        return Step("overfit", "Skipped: a batch holds no two rows that differ.", skipped=True)
    findings = check_capacity(attempt, probe)
    headline = (
        f"{attempt.rows} rows were {'not ' * bool(findings)}learnt by heart in {attempt.steps[-1]} "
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
