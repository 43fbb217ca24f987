"""Fashion-MNIST: the default network, a few thousand images, and a race to 91% against PyTorch.

Compilation is counted throughout. In the race, imports and reading the files are not.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from processes import in_fresh_process, run_fitwright

from fitwright.io.array_files import read_idx

GOAL, FEW = 0.91, 3_000
RACER = {"train.epochs": 2, "regularize.shift": 0, "regularize.dropout": 0}


def images(folder, part):
    arrays = read_idx(folder / f"{part}-images-idx3-ubyte.gz")
    return arrays["x"][..., None], arrays["y"]


def default(folder):
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        output, seconds, peak = run_fitwright(
            "train", folder, "--out", run, "--json", cache=scratch
        )
        scoring = ["evaluate", run, folder, "--metric", "accuracy", "--json"]
        accuracy = json.loads(run_fitwright(*scoring, cache=scratch)[0])["score"]
    networks = json.loads(output)["networks"]
    return f"`train`, {networks} network: {accuracy:.2%} in {seconds:.0f} s and {peak:.2f} GB"


def estimator(folder, count, recipe):
    from fitwright import NetClassifier

    X, y = images(folder, "train")
    began = time.perf_counter()
    model = NetClassifier(recipe).fit(X[:count], y[:count])
    return time.perf_counter() - began, model.score(*images(folder, "t10k"))


def pytorch(folder):
    """Seconds of training alone until the test accuracy, read twice an epoch, reaches the goal."""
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
                return seconds, accuracy
    return np.inf, accuracy


def few(folder):
    seconds, accuracy = in_fresh_process(estimator, folder, FEW, {})
    return f"{FEW:,} images: {accuracy:.2%} in {seconds:.0f} s"


def race(folder):
    theirs, ours = (
        in_fresh_process(pytorch, folder),
        in_fresh_process(estimator, folder, None, RACER),
    )
    return (
        f"PyTorch: {theirs[1]:.2%} in {theirs[0]:.1f} s. "
        f"fitwright: {ours[1]:.2%} in {ours[0]:.1f} s, {ours[0] / theirs[0]:.2f} of that."
    )


def main():
    parts = {part.__name__: part for part in (default, few, race)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of four IDX files")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    for name in options.parts:
        print(parts[name](options.data), flush=True)


if __name__ == "__main__":
    main()
