"""What a run tells while it works. This one is silent; the terminal's shows it."""

from fitwright.report.summary import Step


class Progress:
    def step_began(self, name: str) -> None:
        """A step of `STEP_NAMES` has begun."""

    def working(self, label: str, share: float) -> None:
        """The job called `label` is this far through its schedule. Called from worker threads."""

    def say(self, text: str) -> None:
        """Something worth keeping on the screen."""

    def step_ended(self, step: Step, seconds: float) -> None:
        """The step has its verdict."""
