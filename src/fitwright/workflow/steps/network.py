"""Step 2: build the network that the recipe describes."""

from fitwright.learners.network.network import body_options
from fitwright.phrases import counted
from fitwright.report.summary import Step
from fitwright.workflow.context import RunContext

_KINDS = {
    "rnn": "A recurrent network",
    "lstm": "An LSTM",
    "gru": "A GRU",
    "conv": "A convolutional network",
    "transformer": "A Transformer encoder",
}


def build_network(context: RunContext) -> Step:
    problem, model, train = context.problem, context.default.model, context.default.train
    skeleton, weights = problem.blank_network(context.default)
    layers = problem.layer_sizes(context.default)
    replaced = len(body_options(model).layers) if problem.factory else 0  # By the user's module.
    hidden = layers[: -1 - replaced]
    inputs: list[int | str] = [layers[0].fan_in]
    if model.kind != "mlp":
        inputs = [" × ".join(map(str, (*context.modality.spec.size, layers[0].fan_in)))]
    widths = [*inputs, *(layer.units for layer in hidden), layers[-1].units]
    count = sum(array.size for array in weights)
    plain = f"A network of {model.activation} units" if hidden else "A linear model"
    kind = _KINDS.get(model.kind, plain)
    epochs = counted(train.epochs, "epoch")
    headline = (
        f"{'Your module' if problem.factory else kind}, {' → '.join(map(str, widths))}: "
        f"{count:,} weights, trained by {train.optimizer} for up to {epochs}."
    )
    if context.board:
        context.board.add_network(skeleton, weights)
    shapes = {name: array.shape for name, array in zip(skeleton.names, weights, strict=True)}
    return Step(
        "network", headline, evidence={"widths": widths, "weights": count, "shapes": shapes}
    )
