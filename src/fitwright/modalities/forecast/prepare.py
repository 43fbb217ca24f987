"""From a table of series to windows for a forecast, with the latest sealed for the test."""

import numpy as np
import polars as pl

from fitwright.columns.cells import parse_cells
from fitwright.columns.input_spec import ForecastSpec, InputSpec, Spacing
from fitwright.columns.kinds import infer_schema
from fitwright.columns.schema import Schema
from fitwright.columns.spelling import Spelling, infer_spellings
from fitwright.dataset.dataset import Prepared, SealedTest
from fitwright.dataset.split import describe_folds
from fitwright.dataset.target import infer_target
from fitwright.dataset.usable import fewest_rows, reading_findings, require_rows
from fitwright.errors import InputError
from fitwright.features.calendar import PERIODS
from fitwright.io.names import resolve_columns
from fitwright.modalities.forecast.series_table import SeriesTable
from fitwright.modalities.forecast.spacing import find_spacing, season_of, seconds_in, spoken
from fitwright.modalities.forecast.windows import Windows, labelled_windows
from fitwright.modalities.preparation import blaming_the_test_file, split_off_test
from fitwright.phrases import counted, moment, option
from fitwright.recipe.data import DataOptions
from fitwright.recipe.validation import ValidationOptions

SHORTEST_WINDOW = 12
UNEVEN = 1.8  # If standard deviations differ by this factor, each window is scaled by its own.
CALM = 0.3  # A flat window is scaled by this share of a low standard deviation.
_MONTHLY = 2  # Its place in PERIODS. It shows in daily data, and is noise in hourly data.


def prepare_forecast(
    frame: pl.DataFrame,
    data: DataOptions,
    validation: ValidationOptions,
    *,
    seal: bool,
    test_frame: pl.DataFrame | None,
) -> Prepared:
    horizon, splits_off = data.horizon or 1, seal and test_frame is None
    data = _checked(frame, data)
    require_rows(frame.height, fewest_rows(splits_off))
    spellings = infer_spellings(frame, data)
    _require_clock(frame, spellings, data)
    table = SeriesTable.of(
        frame, spellings, infer_target(frame, spellings, data, "regression"), data
    )
    timed, column = ~np.isnan(table.times), data.time_column[0]
    dated = spellings[column].kind == "date"
    spacing = find_spacing(table.times[timed], table.series[timed], dated, column)
    longest = int(np.bincount(table.series[timed]).max())
    window = data.window or _usual_window(horizon, season_of(spacing), longest)
    _require_history(longest, horizon, window, fewest_rows(splits_off))
    windows = Windows.of(table, spacing, window, horizon)
    split = split_off_test(windows.roles, table.target, validation, 0, splits_off)
    rows = split.train if split else np.arange(len(windows.example))
    until = windows.target_times[rows].max() if split else np.inf
    schema = _schema(table, np.flatnonzero(table.times <= until), spacing, window, horizon)
    train = windows.dataset(schema, rows, until)
    sentence = (
        f"A step is {spoken(spacing, 1)}, so {counted(horizon, 'step')} = "
        f"{spoken(spacing, horizon)}. Each forecast reads the {window:,} steps before it."
    )
    test = None
    if split:
        sealed = split.valid
        scored = frame[np.unique(windows.roles.rows[sealed])].select(
            *data.time_column, *data.target
        )
        test = SealedTest(
            scored, lambda _: windows.dataset(schema, sealed), len(sealed) / len(scored)
        )
        cut = moment(windows.origin_times[sealed].min(), dated)
        sentence += f" The time after {cut} is sealed for the test."
    elif test_frame is not None:
        test = _later_test(table, test_frame, schema, horizon)
        sentence += " The test file is sealed."
    sentence += f" Training has {describe_folds(train, validation)}."
    return Prepared(
        train, test, windows.findings + reading_findings(frame, schema, table.target), sentence
    )


def _checked(frame: pl.DataFrame, data: DataOptions) -> DataOptions:
    if data.task not in ("auto", "regression"):
        given = {"--horizon": True, "--window": data.window, "--known-ahead": data.known_ahead}
        options = " and ".join(name for name, value in given.items() if value)
        raise InputError(f"A forecast predicts numbers. For classes, leave out {options}.")
    data = resolve_columns(frame, data)
    if clash := [name for name in data.known_ahead if name in (*data.target, *data.drop)]:
        raise InputError(f"{clash[0]!r} is the target or is dropped, so it cannot be known ahead.")
    if data.fold_column is not None:
        raise InputError("A forecast's folds go forward in time, so it takes no data.fold_column.")
    return data


def _require_clock(frame: pl.DataFrame, spellings: dict[str, Spelling], data: DataOptions) -> None:
    """Where a date and a time of day are two columns, either alone would be the wrong step."""
    dates, hours = (
        [name for name, it in spellings.items() if it.kind == "date" and it.time_of_day == wanted]
        for wanted in (False, True)
    )
    both = " ".join(option("--time-column", name) for name in dates[:1] + hours[:1])
    if not data.time_column:
        hint = f" Try {both}." if both else ""
        raise InputError(f"A forecast needs --time-column, to put the rows in order.{hint}")
    alone = len(data.time_column) == 1 and data.time_column[0] in dates[:1] + hours[:1]
    steps = frame.n_unique([*data.time_column, *filter(None, [data.group])])
    if alone and dates and hours and steps < 0.9 * frame.height:
        raise InputError(f"Many rows share a {data.time_column[0]!r}. Give {both} in its place.")


def _require_history(longest: int, horizon: int, window: int, fewest: int) -> None:
    """Every step ahead must be learnt from some windows, and scored on later ones."""
    spare, options = longest - fewest, []
    if 2 * horizon > spare:
        options.append(f"--horizon {spare // 2}")
    if window > spare:
        options.append(f"--window {max(1, spare // 2)}")
    if options:
        fix = f"Add rows, or give {' '.join(options)}." if spare >= 2 else "Add rows."
        raise InputError(
            f"The longest series has {longest:,} steps, too few to learn and to check a forecast "
            f"of {horizon:,} from a window of {window:,}. {fix}"
        )


def _usual_window(horizon: int, season: int | None, longest: int) -> int:
    """Two horizons or two seasons, as far as the series can spare them."""
    wanted = max(2 * horizon, (4 if season in (5, 7) else 2) * (season or 0), SHORTEST_WINDOW)
    return max(1, min(wanted, longest // 3))


def _schema(
    table: SeriesTable, rows: np.ndarray, spacing: Spacing, window: int, horizon: int
) -> Schema:
    """Of the steps, as these training rows show them. The targets' past is an input."""
    data, frame, series = table.data, table.frame[rows], table.series[rows]
    clock = next((it for it in data.time_column if not table.spellings[it].time_of_day), None)
    clock = None if spacing.unit == "number" else clock
    spellings, kinds = dict(table.spellings), dict.fromkeys(data.target, "numeric")
    if data.group is not None:  # A series' number is a name, not an amount.
        kinds[data.group] = "category"
        spellings[data.group] = spellings[data.group].model_copy(update={"kind": "text"})
    as_inputs = data.model_copy(update={"target": (), "group": None, "kinds": data.kinds | kinds})
    roles = {name: "time" for name in data.time_column if name != clock}
    schema = infer_schema(frame, spellings, as_inputs, roles)
    names, cells = [column.name for column in schema.used], schema.inputs(frame)
    if lost := [name for name in data.target if name not in names]:
        raise InputError(
            f"{lost[0]!r} is the time, or has one value in training, so it cannot be forecast."
        )
    low, high = _deviation_range(table.y[rows], series, table.times[rows])
    _, first_rows, own = np.unique(series, return_index=True, return_inverse=True)
    fixed = [
        data.group is not None and np.array_equal(it, it[first_rows[own]], equal_nan=True)
        for it in cells.columns
    ]
    context = [
        at
        for at, name in enumerate(names)
        if name == clock or (fixed[at] and name not in data.target)
    ]
    forecast = ForecastSpec(
        horizon=horizon,
        spacing=spacing,
        season=season_of(spacing),
        targets=tuple(map(names.index, data.target)),
        ahead=tuple(
            at for at, it in enumerate(names) if it in data.known_ahead and at not in context
        ),
        context=tuple(context),
        clock=names.index(clock) if clock in names else None,
        periods=_periods(seconds_in(spacing) or np.inf, np.ptp(table.times[rows])),
        uneven=window > 3 and high[0] > UNEVEN * low[0],
        calm=tuple(CALM * low),
    )
    return schema.with_spec(
        InputSpec(kind="forecast", size=(window,), named=True, forecast=forecast)
    )


def _periods(step: float, span: float) -> tuple[int, ...]:
    """The calendar periods that training saw twice. A longer one would only reveal a row's date."""
    return tuple(
        at
        for at, period in enumerate(PERIODS)
        if 1.9 * step < period < span / 1.9 and (at != _MONTHLY or period / step < 40)
    )


def _deviation_range(y: np.ndarray, series: np.ndarray, times: np.ndarray) -> np.ndarray:
    """[2, targets]: low and high standard deviations of thirds of series, over the overall one."""
    third = np.searchsorted(np.quantile(times, [1 / 3, 2 / 3]), times)
    parts = pl.DataFrame(y, nan_to_null=True).group_by(pl.Series("part", 3 * series + third))
    spreads = parts.agg(pl.all().std()).drop("part").to_numpy().T / np.nanstd(y, 0)[:, None]
    moving = (own[own > 0] if (own > 0).any() else np.ones(1) for own in spreads)
    return np.array([np.quantile(own, [0.05, 0.95], method="nearest") for own in moving]).T


def _later_test(
    table: SeriesTable, test_frame: pl.DataFrame, schema: Schema, horizon: int
) -> SealedTest:
    """The test file goes on from the training rows, which are its first windows' past."""
    data = table.data
    roles = [*data.time_column, *filter(None, [data.group, data.weight])]
    names = list(dict.fromkeys([*roles, *(column.name for column in schema.used)]))
    with blaming_the_test_file():
        later = SeriesTable.under(schema.matched(test_frame, names), schema, table.target, data)
        # Parsed apart, since the two files may be spelt differently.
        joined = pl.concat(parse_cells(it.frame[names], schema.spellings) for it in (table, later))
    if np.nanmin(later.times) <= (end := np.nanmax(table.times)) or np.isnan(later.y).all():
        raise InputError(
            "A forecast's test file must begin after the training rows end, and hold the target."
        )
    return SealedTest(
        test_frame, lambda _: labelled_windows(joined, schema, table.target, data, end), horizon
    )
