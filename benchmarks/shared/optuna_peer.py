"""Optuna's TPE with median pruning over a PyTorch network, a trial on each core."""

import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from joblib import cpu_count
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.shared.processes import SPAWN, scratch_folder
from benchmarks.shared.step_peers import pytorch_mlp

EPOCHS, PATIENCE = 100, 16


def encoded(table):
    """Inputs and targets of the training, validation and test rows."""
    train, test = table.split(0)
    parts = [table.parts(it) for it in (*train_test_split(train, random_state=0), test)]
    X = parts[0][0]
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), list(X.select_dtypes("number"))),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    ).fit(X)
    return [(columns.transform(X).astype(np.float32), y.to_numpy()) for X, y in parts]


def optuna_study(journal, seed=0):
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalStorage

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna.create_study(
        study_name="mlp",
        storage=JournalStorage(JournalFileBackend(journal)),
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=optuna.pruners.MedianPruner(n_warmup_steps=10),
        load_if_exists=True,
    )


def optuna_worker(table, journal, seed, trials):
    import optuna
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    torch.optim.AdamW([torch.zeros(1)])  # Its first use imports much more.
    began, study = time.perf_counter(), optuna_study(journal, seed)
    (X, y), valid, test = encoded(table)
    X, regression, classes = torch.from_numpy(X), table.task == "regression", np.unique(y)
    if regression:
        targets, loss = torch.tensor((y[:, None] - y.mean()) / y.std()).float(), nn.MSELoss()
    else:
        targets, loss = torch.tensor(np.searchsorted(classes, y)), nn.CrossEntropyLoss()

    @torch.no_grad()
    def error(network, inputs, truth):
        outputs = network.eval()(torch.from_numpy(inputs)).double().nan_to_num()
        predicted = outputs[:, 0] * y.std() + y.mean() if regression else outputs.softmax(1)
        return table.error(truth, predicted.numpy(), classes)

    def objective(trial):
        width, depth = (
            trial.suggest_int("width", 32, 512, log=True),
            trial.suggest_int("depth", 1, 4),
        )
        dropout = trial.suggest_float("dropout", 0, 0.5)
        outputs = 1 if regression else len(classes)
        network = pytorch_mlp(X.shape[1], [width] * depth, outputs, dropout)
        optimizer = torch.optim.AdamW(
            network.parameters(),
            trial.suggest_float("lr", 1e-4, 2e-2, log=True),
            weight_decay=trial.suggest_float("weight_decay", 1e-6, 0.1, log=True),
            fused=True,
        )
        batch, errors = trial.suggest_categorical("batch", [32, 64, 128, 256]), []
        while len(errors) < EPOCHS and (not errors or len(errors) - np.argmin(errors) <= PATIENCE):
            network.train()
            for rows in torch.randperm(len(X)).split(batch):
                optimizer.zero_grad()
                loss(network(X[rows]), targets[rows]).backward()
                optimizer.step()
            errors.append(error(network, *valid))
            if errors[-1] == min(errors):
                best = {key: it.clone() for key, it in network.state_dict().items()}
            trial.report(errors[-1], len(errors))
            if trial.should_prune():
                raise optuna.TrialPruned
        network.load_state_dict(best)
        trial.set_user_attr("test", error(network, *test))  # Read for the best trial alone.
        return min(errors)

    study.optimize(objective, callbacks=[optuna.study.MaxTrialsCallback(trials, states=None)])
    return time.perf_counter() - began


def tuned_by_optuna(table, trials):
    """The best trial's test error, and the seconds that all trials took."""
    with scratch_folder() as scratch, ProcessPoolExecutor(cpu_count(), SPAWN) as pool:
        study = optuna_study(journal := str(scratch / "journal"))
        runs = [pool.submit(optuna_worker, table, journal, k, trials) for k in range(cpu_count())]
        seconds = max(run.result() for run in runs)
        return study.best_trial.user_attrs["test"], seconds
