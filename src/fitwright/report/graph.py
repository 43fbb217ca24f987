"""A network as the graph that TensorBoard draws: a node for each layer, fed by its arrays."""

from itertools import groupby

from tensorboard.compat.proto.graph_pb2 import GraphDef

from fitwright.learners.network.skeleton import Skeleton, Weights

OPERATIONS = {"embedding": "Embedding", "linear": "Linear", "output": "Linear", "norm": "Norm"}


def _node_name(name: str) -> str:
    name = name.removeprefix("body.").replace("hidden.", "hidden_")
    return name.replace("trunk.layers.", "shared_").replace(".", "/")


def graph_of(skeleton: Skeleton, weights: Weights) -> GraphDef:
    """The layers are chained in the order of their arrays, which for a user's module is a guess."""
    graph, network = GraphDef(), skeleton.fill(weights)
    options = network.embedding.options

    def add(name: str, operation: str, inputs: list[str], shape: tuple[int, ...] = ()) -> str:
        node = graph.node.add(name=name, op=operation, input=inputs)
        if shape:
            sizes = node.attr["_output_shapes"].list.shape.add()
            for size in shape:
                sizes.dim.add(size=size)
        return name

    arrays = [
        (_node_name(name), array.shape) for name, array in zip(skeleton.names, weights, strict=True)
    ]
    last, width = add("columns", "Placeholder", []), -1
    for layer, of_layer in groupby(arrays, key=lambda pair: pair[0].split("/")[0]):
        parts: dict[str, list[str]] = {}
        for name, shape in of_layer:
            parts.setdefault(name.rpartition("/")[0] or name, []).append(name)
            add(name, "Variable", [], shape)
            width = shape[-1] if name.endswith("weight") else width
        if layer.startswith("hidden_"):
            parts[f"{layer}/{options.activation}"] = parts.pop(layer, [])
            if options.norm_position != "before" and f"{layer}/norm" in parts:
                parts[f"{layer}/norm"] = parts.pop(f"{layer}/norm")
        for part, inputs in parts.items():
            kind = part.rpartition("/")[2]
            last = add(f"{part}/apply", OPERATIONS.get(kind, kind), [last, *inputs], (-1, width))
    add("prediction", "Identity", [last])
    return graph
