"""Step 2: build the network that the recipe describes."""

from fitwright.nn.embedding import input_columns
from fitwright.nn.network import Skeleton
from fitwright.report.summary import Step
from fitwright.workflow.work import Work


def build_network(work: Work) -> Step:
    problem, model, train = work.problem, work.default.model, work.default.train
    slots, outputs = problem.layout(work.default).slots, problem.head(work.default).width
    skeleton, weights = Skeleton.blank(slots, outputs, model, problem.factory)
    widths = [len(input_columns(slots, model)), *model.layers, outputs]
    count = sum(array.size for array in weights)
    kind = "Your module" if problem.factory else model.activation if model.layers else "Linear"
    headline = (
        f"{kind}, {' → '.join(map(str, widths))}: {count:,} weights, trained by "
        f"{train.optimizer} for up to {train.epochs} epochs."
    )
    if work.board:
        work.board.add_network(skeleton, weights)
    shapes = {name: array.shape for name, array in zip(skeleton.names, weights, strict=True)}
    return Step(
        "network", headline, evidence={"widths": widths, "weights": count, "shapes": shapes}
    )
