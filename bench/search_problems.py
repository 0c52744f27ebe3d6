"""The problems that the samplers minimise."""

import functools
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import cos, e, exp, log2, log10, pi, prod, sin, sqrt
from typing import Any

Params = dict[str, Any]
Vector = Sequence[float]


@dataclass(frozen=True)
class Range:
    """Both ends count. With bounds that are integers, so are the values."""

    low: float
    high: float
    log: bool = False


Space = dict[str, Range | list[str]]


@dataclass(frozen=True)
class Problem:
    loss: Callable[[Params], float]
    space: Space
    least: float = 0.0
    noise: float = 0.0  # the deviation of what is added to each loss that a sampler sees


def box(
    loss: Callable[[Vector], float], bounds: list[tuple[float, float]], least: float
) -> Problem:
    space: Space = {f"x{i}": Range(float(a), float(b)) for i, (a, b) in enumerate(bounds)}
    return Problem(lambda params: loss([params[name] for name in space]), space, least)


def with_dummies(problem: Problem, count: int) -> Problem:
    """Adds parameters that have no effect, of every kind in turn."""
    kinds: list[Range | list[str]] = [
        Range(0.0, 1.0),
        Range(1e-4, 1.0, log=True),
        Range(1, 10),
        ["a", "b", "c"],
    ]
    dummies = {f"dummy{i}": kinds[i % len(kinds)] for i in range(count)}
    return replace(problem, space=dummies | problem.space)


def branin(x: Vector) -> float:
    a, b = x
    valley = b - 5.1 * a * a / (4 * pi * pi) + 5 * a / pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * pi)) * cos(a) + 10


HARTMANN_WELLS = (  # depth, steepness, and centre in ten-thousandths
    (1.0, (10, 3, 17, 3.5, 1.7, 8), (1312, 1696, 5569, 124, 8283, 5886)),
    (1.2, (0.05, 10, 17, 0.1, 8, 14), (2329, 4135, 8307, 3736, 1004, 9991)),
    (3.0, (3, 3.5, 1.7, 10, 17, 8), (2348, 1451, 3522, 2883, 3047, 6650)),
    (3.2, (17, 8, 0.05, 10, 0.1, 14), (4047, 8828, 8732, 5743, 1091, 381)),
)


def hartmann(x: Vector) -> float:
    return -sum(
        depth * exp(-sum(s * (v - c * 1e-4) ** 2 for v, s, c in zip(x, steep, centre, strict=True)))
        for depth, steep, centre in HARTMANN_WELLS
    )


def rosenbrock(x: Vector) -> float:
    return sum(100 * (x[i + 1] - x[i] ** 2) ** 2 + (1 - x[i]) ** 2 for i in range(len(x) - 1))


def ackley(x: Vector) -> float:
    radius = sqrt(sum(v * v for v in x) / len(x))
    return 20 + e - 20 * exp(-0.2 * radius) - exp(sum(cos(2 * pi * v) for v in x) / len(x))


def styblinski_tang(x: Vector) -> float:
    return sum(v**4 - 16 * v * v + 5 * v for v in x) / 2


def levy(x: Vector) -> float:
    w = [1 + (v - 1) / 4 for v in x]
    return (
        sin(pi * w[0]) ** 2
        + sum((v - 1) ** 2 * (1 + 10 * sin(pi * v + 1) ** 2) for v in w[:-1])
        + (w[-1] - 1) ** 2 * (1 + sin(2 * pi * w[-1]) ** 2)
    )


def griewank(x: Vector) -> float:
    return 1 + sum(v * v for v in x) / 4000 - prod(cos(v / sqrt(i)) for i, v in enumerate(x, 1))


# The best log10 of the rate at 5 layers, and a penalty; the best depth, and a penalty.
OPTIMIZERS = {
    "sgd": (-1.2, 0.03),
    "rmsprop": (-3.6, 0.06),
    "adam": (-3.2, 0.02),
    "adamw": (-2.7, 0.0),
}
ACTIVATIONS = {"relu": (7, 0.02), "gelu": (5, 0.0), "tanh": (2, 0.07), "sigmoid": (1, 0.15)}
CLASHES = {
    ("sgd", "sigmoid"): 0.3,
    ("sgd", "gelu"): 0.08,
    ("adamw", "relu"): 0.06,
    ("adam", "gelu"): 0.04,
}


def mock_network(params: Params) -> float:
    """The best rate depends on the optimiser and the depth, the best depth on the activation, some
    pairs clash, and a rate over 20 times too high gives a flat 2.3."""
    best_rate, optimizer_penalty = OPTIMIZERS[params["optimizer"]]
    best_depth, activation_penalty = ACTIVATIONS[params["activation"]]
    error = log10(params["lr"]) - (best_rate - 0.25 * log2(params["layers"] / 5))
    if error > log10(20):
        return 2.3
    return (
        0.1
        + optimizer_penalty
        + activation_penalty
        + CLASHES.get((params["optimizer"], params["activation"]), 0.0)
        + (0.4 if error > 0 else 0.1) * error**2
        + 0.05 * log2(params["layers"] / best_depth) ** 2
    )


@functools.cache
def load_data(name: str) -> tuple[Any, Any]:
    from sklearn import datasets, preprocessing

    features, target = getattr(datasets, f"load_{name}")(return_X_y=True)
    return preprocessing.scale(features), target


def svr_diabetes(params: Params) -> float:
    """The share of the variance that is left unexplained in the held-out rows."""
    from sklearn.svm import SVR

    features, target = load_data("diabetes")
    with warnings.catch_warnings(action="ignore"):
        model = SVR(max_iter=5000, **params).fit(features[:300], target[:300] / 100)
    return 1 - float(model.score(features[300:], target[300:] / 100))


def mlp_digits(params: Params) -> float:
    """The held-out log loss after four epochs; NaN if training diverges."""
    from sklearn.metrics import log_loss
    from sklearn.neural_network import MLPClassifier

    features, target = load_data("digits")
    model = MLPClassifier(max_iter=4, random_state=0, **params)
    with warnings.catch_warnings(action="ignore"):
        try:
            model.fit(features[::3], target[::3])
            return float(log_loss(target[1::3], model.predict_proba(features[1::3])))
        except ValueError:
            return float("nan")


STANDARD = {
    "branin2": box(branin, [(-5, 10), (0, 15)], 5 / (4 * pi)),
    "hartmann6": box(hartmann, [(0, 1)] * 6, -3.32236801141551),
    "rosenbrock4": box(rosenbrock, [(-2, 2)] * 4, 0),
    "ackley5": box(ackley, [(-15, 30)] * 5, 0),
    "styblinski5": box(styblinski_tang, [(-5, 5)] * 5, -39.16616570377142 * 5),
    "levy6": box(levy, [(-10, 10)] * 6, 0),
    "griewank8": box(griewank, [(-40, 60)] * 8, 0),
    "mixed_nn": Problem(
        mock_network,
        {
            "lr": Range(1e-6, 1.0, log=True),
            "layers": Range(1, 12),
            "optimizer": list(OPTIMIZERS),
            "activation": list(ACTIVATIONS),
        },
        0.1,
    ),
}

NOISY = {
    "noisy_hartmann6": replace(STANDARD["hartmann6"], noise=0.1),
    "noisy_mixed_nn": replace(STANDARD["mixed_nn"], noise=0.02),
}

REALISTIC = {
    "branin2_dummy8": with_dummies(STANDARD["branin2"], 8),
    "hartmann6_dummy8": with_dummies(STANDARD["hartmann6"], 8),
    "svr_diabetes": Problem(
        svr_diabetes,
        {
            "C": Range(1e-3, 1e3, log=True),
            "gamma": Range(1e-5, 10.0, log=True),
            "epsilon": Range(1e-3, 1.0, log=True),
            "kernel": ["rbf", "sigmoid", "poly"],
        },
    ),
    "mlp_digits": Problem(
        mlp_digits,
        {
            "learning_rate_init": Range(1e-5, 1.0, log=True),
            "alpha": Range(1e-6, 10.0, log=True),
            "momentum": Range(0.0, 0.99),
            "hidden_layer_sizes": Range(4, 64),
            "batch_size": Range(32, 256),
            "activation": ["relu", "tanh", "logistic"],
            "solver": ["sgd", "adam"],
        },
    ),
}
