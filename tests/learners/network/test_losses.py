import numpy as np
import pytest
import torch
from scipy import special, stats
from sklearn.metrics import mean_tweedie_deviance
from torch import distributions
from torch.nn import functional as F
from torch_references import assert_matches_torch

from fitwright.errors import InputError
from fitwright.learners.network.losses import LOSSES, SMALLEST_STD, Head, LossSettings, Mixture
from fitwright.learners.network.mixture import quantiles, samples
from fitwright.recipe.keys import build

ROWS, COMPONENTS = 40, 3
RNG = np.random.default_rng(0)
NUMBERS = RNG.normal(size=(ROWS, 2)).astype(np.float32)
PLAIN = LossSettings(label_smoothing=0.0, huber_delta=0.7)


def head(loss, classes=0, targets=1):
    task = {0: "regression", 2: "binary"}.get(classes, "multiclass")
    recipe = build({"train.loss": loss, "model.components": COMPONENTS})
    return Head.of(recipe, task, classes, targets)


def mixture(outputs):
    parts = outputs.reshape(len(outputs), COMPONENTS, 5)
    normals = distributions.Normal(parts[..., 1:3], F.softplus(parts[..., 3:]) + SMALLEST_STD)
    shares = distributions.Categorical(logits=parts[..., 0])
    return distributions.MixtureSameFamily(shares, distributions.Independent(normals, 1))


def hinge(z, y):
    if z.shape[1] == 1:
        return F.relu(1 - (2 * y - 1) * z[:, 0])
    best_other = z.scatter(1, y[:, None], -torch.inf).amax(1)
    return F.relu(1 + best_other - z.gather(1, y[:, None])[:, 0])


# Each takes the outputs and the targets. Several targets are averaged.
REFERENCES = {
    "squared": lambda z, y: F.mse_loss(z, y, reduction="none").mean(1),
    "absolute": lambda z, y: F.l1_loss(z, y, reduction="none").mean(1),
    "huber": lambda z, y: F.huber_loss(z, y, reduction="none", delta=0.7).mean(1),
    "mixture": lambda z, y: -mixture(z).log_prob(y),
    "logistic": lambda z, y: F.soft_margin_loss(z[:, 0], 2.0 * y - 1, reduction="none"),
    "cross_entropy": lambda z, y: F.cross_entropy(z, y, reduction="none"),
    "hinge": hinge,
}
CLASSES = {"regression": 0, "binary": 2, "multiclass": 4}


def check(head, reference, settings=PLAIN, scale=2.0):
    y = np.arange(ROWS) % head.classes if head.classes else NUMBERS
    outputs = np.random.default_rng(1).normal(0, scale, (ROWS, head.width))
    answers = torch.tensor(y if head.classes else y.astype(float))
    assert_matches_torch(
        lambda z: head.loss(z, y, settings, None), lambda z: reference(z, answers), outputs
    )


@pytest.mark.parametrize(
    ("name", "task"),
    [(name, task) for name in REFERENCES for task in LOSSES[name].tasks if task in CLASSES],
)
def test_values_and_gradients(name, task):
    check(head(name, CLASSES[task], 2 if task == "regression" else 1), REFERENCES[name])


def test_several_labels_are_each_scored_as_two_classes():
    y, outputs = (NUMBERS > 0).astype(np.float32), RNG.normal(0, 3, NUMBERS.shape)
    labels, answers = (
        Head.of(build({"train.loss": "logistic"}), "multilabel", 0, 2),
        torch.tensor(y),
    )
    assert_matches_torch(
        lambda z: labels.loss(z, y, PLAIN, None),
        lambda z: F.binary_cross_entropy_with_logits(z, answers.to(z), reduction="none").mean(1),
        outputs,
    )


@pytest.mark.parametrize("power", [1, 1.2, 1.8])
def test_poisson_and_tweedie_are_scikit_learns_deviances(power):
    assert LOSSES.keys() - REFERENCES.keys() == {"poisson", "tweedie"}
    rng, own = np.random.default_rng(0), head("poisson" if power == 1 else "tweedie")
    y, outputs = rng.poisson(0.7, (ROWS, 1)).astype(float), rng.normal(size=(ROWS, 1))
    mean = y.mean() / y.std()
    settings = PLAIN._replace(tweedie_power=power, mean=mean)
    losses = own.loss(outputs, (y - y.mean()) / y.std(), settings, None)
    expected = own.values(outputs, mean, np) * y.std() + y.mean()
    np.testing.assert_allclose(expected, y.mean() * np.exp(outputs))
    deviance = mean_tweedie_deviance(y, expected, power=power)
    assert losses.mean() == pytest.approx(deviance * y.mean() ** power / y.var(), rel=1e-4)


@pytest.mark.parametrize(("name", "classes"), [("logistic", 2), ("cross_entropy", 4)])
def test_huge_logits_stay_exact(name, classes):
    check(head(name, classes), REFERENCES[name], scale=150)


@pytest.mark.parametrize(("name", "classes"), [("logistic", 2), ("cross_entropy", 4)])
def test_label_smoothing(name, classes):
    def reference(z, y):
        logits = F.pad(z, (1, 0)) if classes == 2 else z
        return F.cross_entropy(logits, y, reduction="none", label_smoothing=0.2)

    check(head(name, classes), reference, PLAIN._replace(label_smoothing=0.2))


def test_a_weighted_sum_scores_a_mixture_by_its_mean():
    def reference(z, y):
        return 0.5 * REFERENCES["mixture"](z, y) + 3 * REFERENCES["absolute"](mixture(z).mean, y)

    check(head({"mixture": 0.5, "absolute": 3}, targets=2), reference)


@pytest.mark.parametrize("classes", [2, 4])
def test_squared_error_on_classes_is_refused_with_the_reason(classes):
    with pytest.raises(InputError, match="gradient vanishes"):
        head("squared", classes)


def test_the_output_bias_starts_at_the_weighted_shares_or_mean():
    y, weights = np.array([0, 1, 1, 2]), np.array([1.0, 2, 3, 4])
    logits = head("cross_entropy", 3).starting_bias(y, weights)
    np.testing.assert_allclose(special.softmax(logits), [0.1, 0.5, 0.4], rtol=1e-6)
    logit = head("logistic", 2).starting_bias(y.clip(0, 1), weights)
    np.testing.assert_allclose(special.expit(logit), [0.9], rtol=1e-6)
    np.testing.assert_allclose(head("squared").starting_bias(y[:, None], weights), [1.3])


def test_mixture_quantiles_and_samples_follow_its_distribution():
    ours = Mixture.of(np.random.default_rng(2).normal(0, 2, (3, COMPONENTS * 5)), 2, np)
    levels = [0.001, 0.05, 0.5, 0.95]
    found, drawn = quantiles(ours, levels), samples(ours, 4000, np.random.default_rng(0))
    for row, target in np.ndindex(3, 2):
        parts = zip(ours.means[row, :, target], ours.stds[row, :, target], strict=True)
        normals = [stats.Normal(mu=mean, sigma=spread) for mean, spread in parts]
        theirs = stats.Mixture(normals, weights=np.exp(ours.log_shares[row]))
        np.testing.assert_allclose(theirs.cdf(found[row, target]), levels, atol=1e-5)
        assert stats.kstest(drawn[row, target], theirs.cdf).pvalue > 1e-3
