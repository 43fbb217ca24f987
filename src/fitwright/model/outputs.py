"""Running a model's networks on new rows, in blocks of a few sizes so that little compiles."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from weakref import WeakKeyDictionary

import jax
import numpy as np

from fitwright.data.encode import Encoder
from fitwright.data.inputs import Images, Inputs, Signals
from fitwright.data.signals.feed import Spans, feed_of
from fitwright.data.signals.sequences import places_in
from fitwright.errors import InputError
from fitwright.model.member import Member
from fitwright.nn.embedding import Batch
from fitwright.nn.skeleton import Skeleton

BLOCKS = (4, 64, 384, 2048)  # A table's rows are padded to one of these.
MOST_COLUMNS = 500  # With more, the largest block would take hundreds of megabytes.
BLOCK_POSITIONS, MOST_SIGNALS, FEWEST_STEPS = 1 << 15, 256, 16


_PROGRAMS: WeakKeyDictionary[Member, Callable[..., jax.Array]] = WeakKeyDictionary()


@lru_cache(maxsize=16)
def _program(skeleton: Skeleton) -> Callable[..., jax.Array]:
    return jax.jit(lambda weights, batch: skeleton.fill(weights)(batch))


def _forward(member: Member, batch: Batch) -> jax.Array:
    """Comparing skeletons takes longer than predicting a row, so each member does it once."""
    if (program := _PROGRAMS.get(member)) is None:
        program = _PROGRAMS[member] = _program(member.skeleton)
    return program(member.weights, batch)


def in_blocks(
    members: Sequence[Member], inputs: Inputs
) -> Iterator[tuple[list[np.ndarray], slice]]:
    """Each member's outputs for one block of rows after another."""
    whole = [_of_signals(it, inputs, inputs.signals) for it in members] if inputs.signals else None
    is_wide = inputs.numbers.shape[1] + inputs.codes.shape[1] > MOST_COLUMNS
    size = BLOCKS[-2 if is_wide else -1]
    for first in range(0, len(inputs) or 1, size):
        rows = slice(first, first + size)
        yield [it[rows] for it in whole] if whole else _of_table(members, inputs.take(rows)), rows


def _of_table(members: Sequence[Member], inputs: Inputs) -> list[np.ndarray]:
    rows = len(inputs)
    padding = next(size for size in BLOCKS if size >= rows) - rows
    numbers, codes = (
        np.concatenate([array, np.zeros((padding, array.shape[1]), array.dtype)])
        for array in (inputs.numbers, inputs.codes)
    )
    encoders = tuple(dict.fromkeys(member.encoder for member in members))
    if len(numbers) == BLOCKS[0] and (joint := _abreast(encoders)):
        whole = joint.features(*(np.concatenate([it] * len(encoders)) for it in (numbers, codes)))
        parts = [
            whole.take(slice(at, at + BLOCKS[0])) for at in range(0, len(whole.values), BLOCKS[0])
        ]
    else:
        parts = [encoder.features(numbers, codes) for encoder in encoders]
    features = dict(zip(encoders, parts, strict=True))
    pending = [_forward(member, features[member.encoder]) for member in members]
    return [np.asarray(outputs)[:rows] for outputs in pending]


@lru_cache(maxsize=4)
def _abreast(encoders: tuple[Encoder, ...]) -> Encoder | None:
    """On a few rows NumPy's calls cost more than its arithmetic, so the folds share them."""
    kinds = {(it.squashed, it.knots.shape, it.layout.slots) for it in encoders}
    return Encoder.abreast(encoders, BLOCKS[0]) if len(kinds) == 1 else None


def _of_signals(member: Member, inputs: Inputs, signals: Signals) -> np.ndarray:
    feed = feed_of(member.encoder, inputs)
    result = np.empty((len(inputs), member.head.width), np.float32)
    example = np.arange(len(inputs)) if inputs.examples is None else inputs.examples
    by_example = np.argsort(example, kind="stable")
    used, firsts, counts = np.unique(example[by_example], return_index=True, return_counts=True)
    lengths = _lengths(signals, used if inputs.examples is not None else signals.example)
    rooms = _rooms(lengths, signals, member)
    for room, alike in groupby(np.argsort(rooms, kind="stable"), lambda at: int(rooms[at])):
        group = np.array(list(alike))
        most = int(np.clip(BLOCK_POSITIONS // room, 1, MOST_SIGNALS))
        size = min(most, BLOCKS[0]) if len(group) <= BLOCKS[0] else most
        own = feed
        if isinstance(feed, Spans) and feed.past is None:
            every = np.full(len(feed.starts), lengths[0], np.int32)
            padded = every if feed.lengths is None else feed.lengths
            full = (lengths[group] == room).all()
            own = feed._replace(offsets=np.arange(room), lengths=None if full else padded)
        for block in np.split(group, range(size, len(group), size)):
            batch = own.take(used[np.resize(block, size)])
            outputs = np.asarray(_forward(member, batch))
            slots = np.repeat(np.arange(len(block)), counts[block])
            rows = by_example[firsts[block][slots] + places_in(counts[block])]
            has_places = not isinstance(signals, Images) and signals.place is not None
            result[rows] = outputs[slots, signals.place[rows]] if has_places else outputs[slots]  # type: ignore[union-attr, index]
    return result


def _lengths(signals: Signals, examples: np.ndarray) -> np.ndarray:
    if isinstance(signals, Images):
        return np.full(len(examples), signals.form.positions)
    return signals.lengths[examples]


def _rooms(lengths: np.ndarray, signals: Signals, member: Member) -> np.ndarray:
    """The steps that each is padded to: the one length of training, or else a power of two."""
    form = signals.form
    as_trained = (lengths == form.positions) & (not form.ragged)
    if member.options.flattens and not form.per_step and not as_trained.all():
        raise InputError(
            f"This model reads sequences of exactly {form.positions:,} steps, and one has "
            f"{lengths[~as_trained][0]:,}. Train with model.kind conv for any length."
        )
    return np.where(as_trained, lengths, 2 ** np.ceil(np.log2(lengths.clip(FEWEST_STEPS)))).astype(
        int
    )
