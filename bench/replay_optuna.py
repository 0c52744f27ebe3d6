"""Optuna's multivariate TPE with successive halving, on a recorded task and a simulated clock."""

import hashlib
import heapq
import json
import math
from importlib import metadata
from typing import Any

from recorded_tasks import Played, RecordedTask, Training
from search_problems import Params
from workload import SCRATCH

FIRST_RUNG = 2
ETA = 3
RUNGS = {FIRST_RUNG * ETA**k for k in range(20)}  # The pruner decides nothing in between.


def settings_for(workers: int) -> dict[str, dict[str, Any]]:
    return {
        "sampler": {"multivariate": True, "constant_liar": workers > 1},
        "pruner": {"min_resource": FIRST_RUNG, "reduction_factor": ETA},
    }


def suggest(trial: Any, space: dict[str, Any]) -> Params:
    params = {}
    for name, axis in space.items():
        if "values" in axis:
            params[name] = trial.suggest_categorical(name, axis["values"])
        else:
            draw = trial.suggest_int if axis["int"] else trial.suggest_float
            params[name] = draw(name, axis["min"], axis["max"], log=axis["log"])
    return params


def play(task: RecordedTask, seed: int, workers: int, budget: float) -> Played:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    settings = settings_for(workers)
    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=seed, **settings["sampler"]),
        pruner=optuna.pruners.SuccessiveHalvingPruner(**settings["pruner"]),
    )
    due: list[tuple[float, int, int, Any, Training]] = []  # when which trial ends which epoch
    played: Played = []
    now = spent = 0.0
    while spent < budget:
        while len(due) < workers:
            trial = study.ask()
            training = task.train(suggest(trial, task.space))
            heapq.heappush(due, (now + training.epoch_cost, trial.number, 1, trial, training))
        now, number, epoch, trial, training = heapq.heappop(due)
        loss = training.losses[epoch - 1]
        played.append((training.epoch_cost, loss))
        spent += training.epoch_cost
        if epoch in RUNGS:
            trial.report(loss, epoch)
        if epoch in RUNGS and trial.should_prune():
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        elif epoch < len(training.losses):
            heapq.heappush(due, (now + training.epoch_cost, number, epoch + 1, trial, training))
        elif math.isnan(min(training.losses)):
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
        else:
            study.tell(trial, min(training.losses))
    return played


def play_or_recall(task: RecordedTask, seed: int, workers: int, budget: float) -> Played:
    settings = json.dumps([metadata.version("optuna"), settings_for(workers)], sort_keys=True)
    digest = hashlib.sha256(settings.encode()).hexdigest()[:12]
    kept = SCRATCH / "optuna-replays" / digest / f"{task.name}-{seed}-{workers}-{budget}.json"
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.with_suffix(".new").write_text(json.dumps(play(task, seed, workers, budget)))
        kept.with_suffix(".new").rename(kept)
    return [(cost, loss) for cost, loss in json.loads(kept.read_text())]
