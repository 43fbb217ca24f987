"""With copied weights, each kind of layer gives PyTorch's outputs and gradients."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from torch import nn

from fitwright.learners.network.layers.attention import WIDENING, Block
from fitwright.learners.network.layers.noise import Noise, Training
from fitwright.learners.network.layers.trunk import Grid, Trunk
from fitwright.recipe.options import ModelOptions

LENGTHS = np.array([7, 3, 5])
MASK = (np.arange(7) < LENGTHS[:, None]).astype(np.float32)
TRAINING = Training(Noise(jnp.uint32(0)), np.ones(3, np.float32), None, None)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def shaken(module):
    """Biases and gains away from where they start, so that each takes part."""
    return jax.tree.map(lambda it: it + 0.2 * normal(*it.shape, seed=it.size), module)


def trunk(channels, size=(7,), **keys):
    spec = Grid(size, "none")  # Every position's output is compared.
    return shaken(Trunk(channels, spec, ModelOptions(**keys), np.random.default_rng(0)))


def assert_same(module, ours, theirs, pairs, x):
    """`pairs(module)` gives each of PyTorch's parameters beside our array in its layout."""
    for parameter, array in pairs(module):
        parameter.data = torch.tensor(np.array(array))
    tensor = torch.tensor(x, requires_grad=True)
    expected = theirs(tensor)
    seed = normal(*expected.shape, seed=5)
    expected.backward(torch.tensor(seed))

    @jax.jit
    def both_ways(module, x):
        outputs, pull = jax.vjp(ours, module, x)
        return outputs, *pull(seed)

    outputs, by_weights, by_x = both_ways(module, x)
    close = {"atol": 1e-4, "rtol": 1e-3}
    np.testing.assert_allclose(outputs, expected.detach(), **close)
    np.testing.assert_allclose(by_x, tensor.grad, **close)
    for parameter, gradient in pairs(by_weights):
        np.testing.assert_allclose(gradient, parameter.grad, **close)


def linear_pairs(weight, bias, linear):
    return [(weight, linear.weight.T), (bias, linear.bias)]


@pytest.mark.parametrize("kind", ["rnn", "lstm", "gru"])
@pytest.mark.parametrize(
    ("both", "training"),
    [(True, TRAINING), (False, TRAINING), (True, None)],
    ids=["both", "forward", "predicting"],
)
def test_stacked_recurrent_cells(kind, both, training):
    reference = getattr(nn, kind.upper())(2, 4, num_layers=2, bidirectional=both, batch_first=True)

    def pairs(module):
        for depth, layer in enumerate(module.layers):
            directions = {"": layer.linear.forward, "_reverse": layer.linear.backward}
            for suffix, own in list(directions.items())[: 1 + both]:
                for part, linear in (("ih", own.from_input), ("hh", own.from_state)):
                    names = (f"{it}_{part}_l{depth}{suffix}" for it in ("weight", "bias"))
                    yield from linear_pairs(*(getattr(reference, it) for it in names), linear)

    def theirs(x):
        packed = nn.utils.rnn.pack_padded_sequence(x, torch.tensor(LENGTHS), True, False)
        return nn.utils.rnn.pad_packed_sequence(reference(packed)[0], True)[0]

    module = trunk(2, kind=kind, layers=(4, 4), bidirectional=both)
    x = normal(3, 7, 2)
    assert_same(
        module, lambda it, x: it(x, MASK, training).outputs * MASK[..., None], theirs, pairs, x
    )


def test_an_lstm_starts_with_a_forget_bias_of_one():
    spec, options = Grid((7,)), ModelOptions(kind="lstm", layers=(3,))
    direction = Trunk(2, spec, options, np.random.default_rng(0)).layers[0].linear.forward
    assert (direction.from_input.bias + direction.from_state.bias).tolist() == [0] * 3 + [1] * 3 + [
        0
    ] * 6


@pytest.mark.parametrize(("position", "causal"), [("before", False), ("after", True)])
def test_an_attention_block(position, causal):
    reference = nn.TransformerEncoderLayer(
        8, 2, WIDENING * 8, 0, batch_first=True, norm_first=position == "before"
    )
    options = ModelOptions(kind="transformer", heads=2, norm_position=position, causal=causal)

    def pairs(block):
        attention = reference.self_attn
        yield from linear_pairs(
            attention.in_proj_weight, attention.in_proj_bias, block.attention.qkv
        )
        linears = (block.attention.projection, block.expand.linear, block.contract)
        for other, own in zip(
            (attention.out_proj, reference.linear1, reference.linear2), linears, strict=True
        ):
            yield from linear_pairs(other.weight, other.bias, own)
        for other, own in zip((reference.norm1, reference.norm2), block.norms, strict=True):
            yield from [(other.weight, own.gain), (other.bias, own.shift)]

    future = torch.ones(7, 7).triu(1).bool() if causal else None
    assert_same(
        shaken(Block(8, options, np.random.default_rng(0))),
        lambda block, x: block(x, TRAINING, MASK)[0],
        lambda x: reference(x, future, torch.tensor(MASK == 0)),
        pairs,
        normal(3, 7, 8),
    )


@pytest.mark.parametrize(
    ("size", "strides", "dilation"), [((11,), (2, 2), 1), ((11,), (1, 1), 2), ((9, 12), (2, 2), 1)]
)
def test_convolutions_with_pooling_and_batch_norm(size, strides, dilation):
    convolution, pool, norm = (
        getattr(nn, f"{it}{len(size)}d") for it in ("Conv", "MaxPool", "BatchNorm")
    )
    kernel = 1 + 2 * strides[0]
    convolutions = [
        convolution(2, 4, kernel, strides[0], kernel // 2),
        convolution(4, 5, 3, 1, dilation, dilation),
    ]
    norms = [norm(4), norm(5)]
    reference = nn.Sequential(
        *(convolutions[0], pool(strides[1], ceil_mode=True), norms[0], nn.ReLU()),
        *(convolutions[1], norms[1], nn.ReLU()),
    )

    def pairs(module):
        for layer, other, other_norm in zip(module.layers, convolutions, norms, strict=True):
            filters = layer.linear.weight.reshape(*layer.linear.kernel, other.in_channels, -1)
            yield other.weight, np.moveaxis(filters, (-1, -2), (0, 1))
            yield other.bias, layer.linear.bias
            yield from [(other_norm.weight, layer.norm.gain), (other_norm.bias, layer.norm.shift)]

    assert_same(
        trunk(
            2, size, kind="conv", layers=(4, 5), strides=strides, dilation=dilation, norm="batch"
        ),
        lambda module, x: module(x, None, TRAINING).outputs,
        lambda x: reference(x.movedim(-1, 1)).movedim(1, -1),
        pairs,
        normal(3, *size, 2),
    )


@pytest.mark.parametrize("kind", ["conv", "transformer", "gru"])
def test_a_causal_step_sees_no_later_one(kind):
    module, x = trunk(2, kind=kind, layers=(4, 4), causal=True, dilation=2), normal(3, 7, 2)
    changed = np.concatenate([x[:, :4], normal(3, 3, 2, seed=1)], axis=1)
    before, after = (jax.jit(lambda x: module(x, None).outputs)(it) for it in (x, changed))
    np.testing.assert_allclose(before[:, :4], after[:, :4], atol=1e-6)
    assert np.abs(before[:, 4:] - after[:, 4:]).max() > 0.01


def test_padding_stays_out_of_a_training_batchs_moments():
    module = trunk(2, kind="conv", layers=(4, 4), strides=(2, 2), norm="batch")
    x = normal(3, 7, 2)
    longer = np.concatenate([np.where(MASK[..., None], x, 99), normal(3, 6, 2)], axis=1)
    moments = jax.jit(lambda x, mask: module(x, mask, TRAINING).moments)
    both = moments(x, MASK), moments(longer, np.pad(MASK, ((0, 0), (0, 6))))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), *both)
