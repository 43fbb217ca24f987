"""Jobs' states, in memory and, for a run folder, on disk.

Jobs are pure, so this is only ever a short cut: a state that is lost is computed again.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from fitwright.io.files import written_aside
from fitwright.learners.arrays import Arrays
from fitwright.learners.network.jobs import Epoch, JobState


class Checkpoints:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self._states: dict[str, JobState] = {}
        self._sizes: dict[str, int] = {}
        self._arrays: dict[str, Arrays] = {}

    def get(self, key: str) -> JobState | None:
        if self.folder is None:
            return self._states.get(key)
        try:
            return _read(self.folder / f"{key}.safetensors")
        except (OSError, safetensors.SafetensorError):
            return None

    def size(self, keys: Iterable[str]) -> int:
        """The bytes of those that this process stored."""
        return sum(self._sizes.get(key, 0) for key in keys)

    def put(self, key: str, state: JobState) -> None:
        arrays = [*state.best, *state.carry, state.outputs, state.train_outputs]
        self._sizes[key] = sum(array.nbytes for array in arrays)
        if self.folder is None:
            self._states[key] = state
        else:
            _write(self.folder / f"{key}.safetensors", state)

    def get_arrays(self, key: str) -> Arrays | None:
        """What another learner than the network has fitted."""
        if key not in self._arrays and self.folder is not None:
            with suppress(OSError, safetensors.SafetensorError):
                self._arrays[key] = safetensors.numpy.load_file(self.folder / f"{key}.safetensors")
        return self._arrays.get(key)

    def put_arrays(self, key: str, arrays: Arrays) -> None:
        self._arrays[key] = arrays
        if self.folder is not None:
            _write_arrays(self.folder / f"{key}.safetensors", arrays)

    def discard(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._states.pop(key, None)
            self._sizes.pop(key, None)
            if self.folder is not None:
                (self.folder / f"{key}.safetensors").unlink(missing_ok=True)


_PLAIN_FIELDS = ("ending", "drops", "best_epoch", "train_loss")


def _write(path: Path, state: JobState) -> None:
    tensors = {
        "history": np.array(state.history),
        "outputs": state.outputs,
        "train_outputs": state.train_outputs,
        **{f"best.{index}": array for index, array in enumerate(state.best)},
        **{f"carry.{index}": array for index, array in enumerate(state.carry)},
    }
    plain = json.dumps({name: getattr(state, name) for name in _PLAIN_FIELDS})
    _write_arrays(path, tensors, {"state": plain})


def _write_arrays(path: Path, arrays: Arrays, header: dict[str, str] | None = None) -> None:
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with written_aside(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(tensors, header))


def _read(path: Path) -> JobState:
    with safetensors.safe_open(path, "numpy") as file:
        plain, names = json.loads(file.metadata()["state"]), file.keys()

        def numbered(prefix: str) -> list[np.ndarray]:
            count = sum(name.startswith(prefix) for name in names)
            return [file.get_tensor(f"{prefix}{index}") for index in range(count)]

        return JobState(
            **plain | {"drops": tuple(plain["drops"])},
            history=tuple(Epoch(*row) for row in file.get_tensor("history").tolist()),
            best=numbered("best."),
            carry=numbered("carry."),
            outputs=file.get_tensor("outputs"),
            train_outputs=file.get_tensor("train_outputs"),
        )
