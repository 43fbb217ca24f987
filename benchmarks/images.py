"""Fashion-MNIST. Compilation is counted throughout."""

import time
from pathlib import Path

import numpy as np

from benchmarks.shared.command import measurement, option
from benchmarks.shared.peers import accuracy_and_seconds
from benchmarks.shared.processes import cold_run, in_fresh_process, run_fitwright, scratch_folder
from fitwright.io.array_files import read_idx

FOLDER = option("--data", dest="folder", type=Path, required=True, help="holds the four IDX files")
GOAL = 0.91
RACER = {"train.epochs": 2, "regularize.shift": 0, "regularize.dropout": 0}


def images(folder, part):
    arrays = read_idx(folder / f"{part}-images-idx3-ubyte.gz")
    return arrays["x"][..., None], arrays["y"]


@measurement(FOLDER)
def default(folder):
    """`fitwright train` on all the images."""
    with scratch_folder() as scratch:
        done = cold_run("train", folder, out=scratch / "run")
        scoring = ["evaluate", scratch / "run", folder, "--metric", "accuracy", "--json"]
        accuracy = run_fitwright(*scoring, cache=scratch).json["score"]
    print(f"Networks: {done.json['networks']}")
    print(f"{accuracy:.2%} in {done.seconds:.0f} s and {done.gigabytes:.2f} GB")


@measurement(FOLDER, option("--count", type=int, default=3_000))
def few(folder, count):
    """The estimator on a few thousand images."""
    accuracy, seconds = in_fresh_process(estimator, folder, count, {})
    print(f"{count:,} images: {accuracy:.2%} in {seconds:.0f} s")


@measurement(FOLDER)
def race(folder):
    """The time to reach 91%, beside PyTorch. Imports and reading the files are not counted."""
    their_accuracy, theirs = in_fresh_process(pytorch, folder)
    accuracy, ours = in_fresh_process(estimator, folder, None, RACER)
    print(f"PyTorch: {their_accuracy:.2%} in {theirs:.1f} s")
    print(f"fitwright: {accuracy:.2%} in {ours:.1f} s, {ours / theirs:.2f} of that")


def estimator(folder, count, recipe):
    X, y = images(folder, "train")
    return accuracy_and_seconds((X[:count], y[:count]), images(folder, "t10k"), recipe)


def pytorch(folder):
    """Until the test accuracy, read twice an epoch, reaches the goal. Only training is timed."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    (X, y), (test, truth) = (
        (torch.tensor((X - 73.0) / 90).float().permute(0, 3, 1, 2), torch.tensor(y).long())
        for X, y in (images(folder, "train"), images(folder, "t10k"))
    )
    convolutions = [
        part
        for shape in ((1, 32), (32, 64))
        for part in (nn.Conv2d(*shape, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))
    ]
    head = [
        nn.Flatten(),
        nn.Linear(64 * 7 * 7, 128),
        nn.ReLU(),
        nn.Dropout(0.25),
        nn.Linear(128, 10),
    ]
    network = nn.Sequential(*convolutions, *head).to(memory_format=torch.channels_last)
    optimizer, seconds = torch.optim.Adam(network.parameters(), 1e-3, fused=True), 0.0
    for _ in range(20):
        for half in torch.randperm(len(X)).chunk(2):
            began = time.perf_counter()
            for rows in half.split(128):
                optimizer.zero_grad()
                nn.functional.cross_entropy(network.train()(X[rows]), y[rows]).backward()
                optimizer.step()
            seconds += time.perf_counter() - began
            with torch.no_grad():
                predicted = torch.cat([network.eval()(it).argmax(1) for it in test.split(250)])
            if (accuracy := (predicted == truth).float().mean().item()) >= GOAL:
                return accuracy, seconds
    return accuracy, np.inf
