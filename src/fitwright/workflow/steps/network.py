"""Step 2: build the network that the recipe describes."""

from fitwright.nn.embedding import input_columns
from fitwright.nn.network import Skeleton
from fitwright.report.summary import Step
from fitwright.report.verdict import counted
from fitwright.workflow.work import Work


def build_network(work: Work) -> Step:
    problem, model, train = work.problem, work.default.model, work.default.train
    slots, outputs = problem.layout(work.default).slots, problem.head(work.default).width
    skeleton, weights = Skeleton.blank(slots, outputs, model, problem.factory)
    hidden = () if problem.factory else model.layers
    widths = [len(input_columns(slots, model)), *hidden, outputs]
    count = sum(array.size for array in weights)
    kind = f"A network of {model.activation} units" if hidden else "A linear model"
    epochs = counted(train.epochs, "epoch")
    headline = (
        f"{'Your module' if problem.factory else kind}, {' → '.join(map(str, widths))}: "
        f"{count:,} weights, trained by {train.optimizer} for up to {epochs}."
    )
    if work.board:
        work.board.add_network(skeleton, weights)
    shapes = {name: array.shape for name, array in zip(skeleton.names, weights, strict=True)}
    return Step(
        "network", headline, evidence={"widths": widths, "weights": count, "shapes": shapes}
    )
