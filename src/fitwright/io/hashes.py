"""Row hashes that stay the same across library versions, since run folders store their digests."""

import numpy as np
import polars as pl

_CHUNK_ROWS = 1 << 15  # The work on a chunk stays in the processor's cache.
_STEP, _NULL = np.uint64(0x9E3779B97F4A7C15), np.uint64(0x7FF4A5C396E1D2B7)
_WORD_BYTES = 8


def row_hashes(frame: pl.DataFrame) -> np.ndarray:
    """64 bits for each row, equal for equal rows. Columns of Python objects do not count."""
    hashes = np.zeros(frame.height, np.uint64)
    columns = [column for column in frame.iter_columns() if column.dtype != pl.Object]
    for first in range(0, frame.height, _CHUNK_ROWS):
        chunk = hashes[first : first + _CHUNK_ROWS]
        for column in columns:
            chunk ^= _cell_bits(column.slice(first, _CHUNK_ROWS))
            _mix(chunk)
    return hashes


def _mix(bits: np.ndarray) -> np.ndarray:
    """SplitMix64, in place."""
    bits += _STEP
    bits ^= bits >> np.uint64(30)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> np.uint64(27)
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return bits


def _cell_bits(cells: pl.Series) -> np.ndarray:
    """64 bits for each cell, which follow its value and not its width or unit of time."""
    if cells.has_nulls():
        bits = np.full(len(cells), _NULL)
        if cells.count():
            bits[cells.is_not_null().to_numpy()] = _cell_bits(cells.drop_nulls())
        return bits
    dtype = cells.dtype
    if dtype.is_float():
        values = cells.cast(pl.Float64).to_numpy() + 0.0  # -0.0 is 0.0.
        values[np.isnan(values)] = np.nan
        return values.view(np.uint64)
    if dtype in (pl.Date, pl.Datetime):
        return _cell_bits(cells.dt.epoch("us"))
    if dtype == pl.Duration:
        return _cell_bits(cells.dt.total_microseconds())
    if dtype in (pl.Boolean, pl.Time) or (dtype.is_integer() and dtype != pl.Int128):
        return cells.to_physical().to_numpy().astype(np.uint64)
    if dtype == pl.Struct:
        return row_hashes(cells.struct.unnest()) if cells.struct.fields else np.zeros(1, np.uint64)
    if dtype in (pl.List, pl.Array):
        lists = cells.arr.to_list() if dtype == pl.Array else cells
        lengths = lists.list.len().to_numpy().astype(np.intp)
        items = lists.filter(lengths > 0).explode()
        return _of_runs(_cell_bits(items) if len(items) else np.zeros(0, np.uint64), lengths)
    return _text_bits(cells.bin.encode("hex") if dtype == pl.Binary else cells.cast(pl.String))


def _text_bits(cells: pl.Series) -> np.ndarray:
    """Each text is padded to whole words of UTF-8, so that NumPy can hash all of them at once."""
    sizes = cells.str.len_bytes().to_numpy().astype(np.intp)
    # Padding starts with another byte than it goes on with, so it shows where the text ends.
    paddings = pl.Series(["\1".ljust(_WORD_BYTES - used, "\0") for used in range(_WORD_BYTES)])
    padded = (cells + paddings.gather(sizes % _WORD_BYTES)).str.join("").cast(pl.Binary).item()
    return _of_runs(np.frombuffer(padded, "<u8"), sizes // _WORD_BYTES + 1)


def _of_runs(items: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """A hash for each run of consecutive items, in which their order counts."""
    ends = np.cumsum(lengths)
    places = np.arange(len(items)) - np.repeat(ends - lengths, lengths)
    sums = np.zeros(len(items) + 1, np.uint64)
    np.cumsum(_mix(items + places.astype(np.uint64) * _STEP), out=sums[1:])
    return sums[ends] - sums[ends - lengths]
