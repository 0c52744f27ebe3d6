"""drover's samplers and Optuna's behind one interface, and a search with any of them."""

import json
import math
import random
import subprocess
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from search_fronts import FrontProblem, Pair, hypervolume
from search_problems import Params, Problem, Range, Space

DRIVER = Path(__file__).parents[1] / "build" / "release" / "bench" / "search-driver"


class Sampler(Protocol):
    def ask(self) -> Params:
        """Trials are numbered from 0 in the order in which they were asked for."""

    def tell(self, trial: int, *losses: float) -> None: ...

    def close(self) -> float:
        """Returns the CPU seconds that the sampler took."""


def describe(domain: Range | list[str]) -> dict[str, object]:
    if isinstance(domain, list):
        return {"values": domain}
    prefix = "q_" if isinstance(domain.low, int) else ""
    scale = {"distribution": f"{prefix}log_uniform_values"} if domain.log else {}
    return {"min": domain.low, "max": domain.high, **scale}


class Drover:
    def __init__(self, method: str, space: Space, seed: int, objectives: int = 1) -> None:
        metrics = [{"name": f"loss{i}", "goal": "minimize"} for i in range(objectives)]
        file: dict[str, object] = {
            "command": "true",
            "method": method,
            "seed": seed,
            "parameters": {name: describe(domain) for name, domain in space.items()},
        }
        if objectives > 1:
            file["metrics"] = metrics
        else:
            file["metric"] = metrics[0]
        self.driver = subprocess.Popen(
            [DRIVER, json.dumps(file)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def call(self, **request: object) -> Any:
        assert self.driver.stdin
        assert self.driver.stdout
        print(json.dumps(request), file=self.driver.stdin, flush=True)
        return json.loads(self.driver.stdout.readline())

    def ask(self) -> Params:
        params: Params = self.call(do="ask")
        return params

    def tell(self, trial: int, *losses: float) -> None:
        self.call(do="tell", trial=trial, losses=losses if math.isfinite(sum(losses)) else None)

    def close(self) -> float:
        seconds: float = self.call(do="clock")
        self.driver.communicate()
        return seconds


class Optuna:
    def __init__(self, method: str, space: Space, seed: int, objectives: int = 1) -> None:
        import optuna
        import torch  # noqa: F401  # or else the GP's first trial is charged for loading it
        from optuna import distributions, samplers

        def convert(domain: Range | list[str]) -> Any:
            if isinstance(domain, list):
                return distributions.CategoricalDistribution(domain)
            if isinstance(domain.low, int):
                return distributions.IntDistribution(domain.low, int(domain.high), log=domain.log)
            return distributions.FloatDistribution(domain.low, domain.high, log=domain.log)

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        warnings.simplefilter("ignore")
        make_sampler = {
            "gp": samplers.GPSampler,
            "nsga": samplers.NSGAIISampler,
            "tpe": partial(samplers.TPESampler, multivariate=True),
            "liar": partial(samplers.TPESampler, multivariate=True, constant_liar=True),
        }[method]
        self.study = optuna.create_study(
            sampler=make_sampler(seed=seed), directions=["minimize"] * objectives
        )
        self.space = {name: convert(domain) for name, domain in space.items()}
        self.seconds = 0.0

    def ask(self) -> Params:
        start = time.process_time()
        params: Params = self.study.ask(self.space).params
        self.seconds += time.process_time() - start
        return params

    def tell(self, trial: int, *losses: float) -> None:
        self.study.tell(trial, losses)

    def close(self) -> float:
        return self.seconds


@dataclass(frozen=True)
class Outcome:
    regrets: list[float]  # after each trial
    seconds: float


def ending_trials(
    sampler: Sampler, seed: int, trials: int, parallel: int
) -> Iterator[tuple[int, Params]]:
    """Keeps `parallel` trials running, and yields them as they end, in a random order."""
    order = random.Random(f"order {seed}")
    running: dict[int, Params] = {}
    for ended in range(trials):
        while len(running) < parallel and ended + len(running) < trials:
            trial = ended + len(running)
            running[trial] = sampler.ask()
        trial = order.choice(list(running))
        yield trial, running.pop(trial)


def search(sampler: Sampler, problem: Problem, seed: int, trials: int, parallel: int) -> Outcome:
    """The regret is that of the trial that looks best, without its noise."""
    noise = random.Random(f"noise {seed}")
    regrets = []
    best_seen = regret = math.inf
    for trial, params in ending_trials(sampler, seed, trials, parallel):
        loss = problem.loss(params)
        seen = loss + noise.gauss(0, problem.noise)
        sampler.tell(trial, seen)
        if seen < best_seen:
            best_seen, regret = seen, loss - problem.least
        regrets.append(regret)
    return Outcome(regrets, sampler.close())


def search_front(
    sampler: Sampler, problem: FrontProblem, seed: int, trials: int, parallel: int
) -> Outcome:
    """The regret is the share of the true front's hypervolume that is missing."""
    points: list[Pair] = []
    regrets = []
    for trial, params in ending_trials(sampler, seed, trials, parallel):
        points.append(problem.losses(params))
        sampler.tell(trial, *points[-1])
        regrets.append(1 - hypervolume(points, problem.reference) / problem.volume)
    return Outcome(regrets, sampler.close())
