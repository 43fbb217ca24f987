"""`fitwright run` beside AutoGluon's presets, on the same test rows.

AutoGluon takes hours and pins its own libraries, so its errors are recorded once, from an
environment of its own: `pip install "autogluon.tabular[lightgbm,catboost,xgboost,fastai,ray]"`.
"""

from importlib.metadata import version
from pathlib import Path

import pandas as pd
from joblib import cpu_count

from benchmarks.shared.command import DATA, NAMES, RUN_OPTIONS, gathered, measurement, print_table
from benchmarks.shared.processes import cold_run, in_fresh_process, scratch_folder, seconds_of
from benchmarks.shared.tables import tables

RECORD = Path(__file__).with_name("autogluon.csv")
SECONDS_ALLOWED = {"medium": 100, "best_v150": 150}
METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "root_mean_squared_error"}


@measurement(DATA, NAMES)
def record(data, names):
    """Add the errors that autogluon.csv lacks. Its time is limited, so run nothing beside it."""
    rows = pd.read_csv(RECORD).to_dict("records") if RECORD.exists() else []
    done = {(row["table"], row["preset"]) for row in rows}
    for table in tables(data, names):
        for preset in SECONDS_ALLOWED:
            if (table.name, preset) not in done:
                rows.append(in_fresh_process(of_autogluon, table, preset))
                print(rows[-1], flush=True)
                pd.DataFrame(rows).to_csv(RECORD, index=False)


def of_autogluon(table, preset):
    from autogluon.tabular import TabularPredictor

    train, test = table.split(0)
    X, y = table.parts(test)
    with scratch_folder() as folder:
        model = TabularPredictor(
            table.target, table.task, METRICS[table.task], folder / "models", verbosity=0
        )
        limit = SECONDS_ALLOWED[preset]
        seconds = seconds_of(lambda: model.fit(train, presets=preset, time_limit=limit))
        if table.task == "regression":
            error = table.error(y, model.predict(X))
        else:
            shares = model.predict_proba(X).sort_index(axis=1).astype(float)
            shares = shares.div(shares.sum(axis=1), axis=0)
            error = table.error(y, shares.to_numpy(), shares.columns.to_numpy())
        return {
            "table": table.name,
            "preset": preset,
            "error": float(f"{error:.6g}"),
            "seconds": round(seconds),
            "models": len(model.model_names()),
            "cores": cpu_count(),
            "version": version("autogluon.tabular"),
        }


@measurement(DATA, NAMES, RUN_OPTIONS)
def compare(data, names, run_options):
    """Our error over that of the better preset, on each table that has both on record."""
    recorded = pd.read_csv(RECORD).pivot(index="table", columns="preset", values="error").dropna()
    chosen = [it for it in tables(data, names) if it.name in recorded.index]
    results = gathered(compared(it, recorded.loc[it.name].min(), run_options) for it in chosen)
    print_table(results)
    ratios = results["Ours / its"]
    won = f"{(ratios < 1).sum()} of {len(ratios)} won"
    print(f"Median {ratios.median():.3f}; {won}; worst {ratios.max():.3f}")


def compared(table, theirs, options):
    import fitwright

    train, test = table.split(0)
    with scratch_folder() as folder:
        train.to_csv(folder / "train.csv", index=False)
        test.to_csv(folder / "test.csv", index=False)
        task = "regression" if table.task == "regression" else "classification"
        given = "--target", table.target, "--task", task, "--test", folder / "test.csv"
        done = cold_run("run", folder / "train.csv", *given, *options, out=folder / "run")
        ours = table.error_of(fitwright.load(folder / "run"), test)
    return {
        "Table": table.name,
        "Error": f"{ours:.5g}",
        "AutoGluon": f"{theirs:.5g}",
        "Ours / its": round(ours / theirs, 3),
        "Seconds": round(done.seconds),
    }
