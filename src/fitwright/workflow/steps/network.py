"""Step 2: build the network that the recipe describes."""

from fitwright.data.phrases import counted
from fitwright.nn.sizes import body_options, layer_sizes
from fitwright.nn.skeleton import Skeleton
from fitwright.report.summary import Step
from fitwright.workflow.work import Work

_KINDS = {
    "rnn": "A recurrent network",
    "lstm": "An LSTM",
    "gru": "A GRU",
    "conv": "A convolutional network",
    "transformer": "A Transformer encoder",
}


def build_network(work: Work) -> Step:
    problem, model, train = work.problem, work.default.model, work.default.train
    slots, outputs = problem.layout(work.default).slots, problem.head(work.default).width
    skeleton, weights = Skeleton.blank(slots, outputs, model, problem.factory)
    layers = layer_sizes(slots, outputs, model)
    hidden = layers[: -1 - len(body_options(model).layers) * bool(problem.factory)]
    inputs: list[int | str] = [layers[0].fan_in]
    if slots.form and model.kind != "mlp":
        inputs = [" × ".join(map(str, (*slots.form.size, layers[0].fan_in)))]
    widths = [*inputs, *(layer.units for layer in hidden), layers[-1].units]
    count = sum(array.size for array in weights)
    plain = f"A network of {model.activation} units" if hidden else "A linear model"
    kind = _KINDS.get(model.kind, plain)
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
