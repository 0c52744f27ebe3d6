"""Measures drover's samplers beside Optuna's, and prints Markdown tables."""

import argparse
import json
import os
import random
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from statistics import mean, median

import peers
from search_fronts import STANDARD_FRONTS, FrontProblem, read_sized_problems
from search_problems import NOISY, REALISTIC, STANDARD, Params, Problem, box, levy
from search_samplers import DRIVER, Drover, Optuna, Outcome, Sampler, search, search_front
from workload import BUILD, SCRATCH, BenchError, note

TRIALS = 100
AT_ONCE = 8
MANY_TRIALS = 10_000
OPTUNA = {
    "Optuna GP": "gp",
    "Optuna TPE": "tpe",
    "Optuna TPE, liar": "liar",
    "Optuna NSGA-II": "nsga",
}

Results = dict[str, list[Outcome]]  # for each sampler, one for each seed from 0


@dataclass(frozen=True)
class Options:
    seeds: int
    curves: Path | None
    cached: bool


def search_with(sampler: str, problem: Problem | FrontProblem, seed: int, at_once: int) -> Outcome:
    objectives = 2 if isinstance(problem, FrontProblem) else 1
    started: Sampler
    if sampler in OPTUNA:
        started = Optuna(OPTUNA[sampler], problem.space, seed, objectives)
    else:
        started = Drover(sampler, problem.space, seed, objectives)
    if isinstance(problem, FrontProblem):
        return search_front(started, problem, seed, TRIALS, at_once)
    return search(started, problem, seed, TRIALS, at_once)


def search_seeds(
    sampler: str, name: str, problem: Problem | FrontProblem, options: Options, at_once: int
) -> list[Outcome]:
    """Optuna's GP takes hours in all, so Optuna's outcomes are kept."""
    if sampler not in OPTUNA:
        return [search_with(sampler, problem, seed, at_once) for seed in range(options.seeds)]
    outcomes = []
    for seed in range(options.seeds):
        kept = SCRATCH / "optuna-searches" / f"{name}-{OPTUNA[sampler]}-{seed}-{at_once}.json"
        if not kept.exists():
            if options.cached:
                break
            outcome = search_with(sampler, problem, seed, at_once)
            kept.parent.mkdir(exist_ok=True)
            kept.write_text(json.dumps(asdict(outcome)))
        outcomes.append(Outcome(**json.loads(kept.read_text())))
    return outcomes


def measure(
    problems: Mapping[str, Problem | FrontProblem],
    samplers: list[str],
    options: Options,
    at_once: int = 1,
) -> dict[str, Results]:
    table = {}
    for name, problem in problems.items():
        note(f"searching {name}, {at_once} at a time")
        table[name] = {
            sampler: search_seeds(sampler, name, problem, options, at_once) for sampler in samplers
        }
    return table


def regret(outcomes: list[Outcome], trials: int) -> float:
    return median(outcome.regrets[trials - 1] for outcome in outcomes)


def format_cell(results: Results, sampler: str, trials: int) -> str:
    """A sampler with fewer seeds is never marked best, and is set beside `bayes` on those seeds."""
    outcomes, ours = results[sampler], results["bayes"]
    if not outcomes:
        return "-"
    value = regret(outcomes, trials)
    if (seeds := len(outcomes)) < len(ours):
        return f"{value:.3g} ({seeds} of the seeds; bayes {regret(ours[:seeds], trials):.3g})"
    least = min(regret(each, trials) for each in results.values() if len(each) == len(ours))
    return f"**{value:.3g}**" if value == least else f"{value:.3g}"


def print_regrets(table: dict[str, Results], trials: int) -> None:
    samplers = list(next(iter(table.values())))
    print(f"\n| After {trials} trials | {' | '.join(samplers)} |")
    print("|---" * (len(samplers) + 1) + "|")
    for name, results in table.items():
        print(f"| {name} | {' | '.join(format_cell(results, each, trials) for each in samplers)} |")
    for rival in samplers[1:]:
        pairs = [(r["bayes"][: len(r[rival])], r[rival]) for r in table.values() if r[rival]]
        wins = sum(regret(ours, trials) <= regret(theirs, trials) for ours, theirs in pairs)
        note(f"after {trials} trials bayes is no worse than {rival} on {wins} of {len(pairs)}")


def print_costs(table: dict[str, Results]) -> None:
    costs = []
    for sampler in next(iter(table.values())):
        seconds = [outcome.seconds for results in table.values() for outcome in results[sampler]]
        costs.append(f"{mean(seconds):.3g}" if seconds else "-")
    print(f"| CPU seconds for a search | {' | '.join(costs)} |", flush=True)


def print_tables(table: dict[str, Results]) -> None:
    print_regrets(table, TRIALS // 2)
    print_regrets(table, TRIALS)
    print_costs(table)


def one_at_a_time(problems: dict[str, Problem], options: Options) -> None:
    samplers = ["bayes", "Optuna GP", "tpe", "Optuna TPE", "sobol", "random"]
    print_tables(measure(problems, samplers, options))


def two_objectives(options: Options) -> None:
    if not options.curves:
        note("THE RECORDED TASKS ARE SKIPPED: name their folder with --curves")
    recorded = read_sized_problems(options.curves) if options.curves else {}
    samplers = ["bayes", "Optuna GP", "tpe", "Optuna TPE", "Optuna NSGA-II", "random"]
    print_tables(measure(recorded | STANDARD_FRONTS, samplers, options))


def many_at_once(options: Options) -> None:
    samplers = ["bayes", "tpe", "Optuna TPE", "Optuna TPE, liar"]
    print_regrets(measure(STANDARD, samplers, options, AT_ONCE), TRIALS)


def time_suggestions(method: str, objectives: int, count: int) -> list[float]:
    """Fills a study with random trials, and then times each further one, in milliseconds."""
    space = box(levy, [(-10, 10)] * 10, 0).space

    def losses(params: Params) -> list[float]:
        return [levy([params[name] + shift for name in space]) for shift in range(objectives)]

    sampler = Drover(method, space, 0, objectives)
    rng = random.Random(0)
    for trial in range(MANY_TRIALS):
        params = {name: rng.uniform(-10, 10) for name in space}
        sampler.call(do="add", params=params)
        sampler.tell(trial, *losses(params))
    times = []
    for trial in range(MANY_TRIALS, MANY_TRIALS + count):
        before = sampler.call(do="clock")
        sampler.tell(trial, *losses(sampler.ask()))
        times.append(1000 * (sampler.call(do="clock") - before))
    sampler.close()
    return times


def long_sweep(_options: Options) -> None:
    print(f"\n| A suggestion after {MANY_TRIALS:,} trials | Objectives | Median | Slowest of 200 |")
    print("|---|---|---|---|")
    for method in ("bayes", "tpe"):
        for objectives in (1, 2, 8):
            times = time_suggestions(method, objectives, 200)
            print(f"| {method} | {objectives} | {median(times):.1f} ms | {max(times):.1f} ms |")


PARTS: dict[str, Callable[[Options], None]] = {
    "standard": partial(one_at_a_time, STANDARD),
    "noisy": partial(one_at_a_time, NOISY),
    "realistic": partial(one_at_a_time, REALISTIC),
    "fronts": two_objectives,
    "parallel": many_at_once,
    "long": long_sweep,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run search", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--seeds", type=int, default=20, help="for each search (default: 20)")
    parser.add_argument("--curves", type=Path, metavar="FOLDER", help="recorded tasks for `fronts`")
    parser.add_argument(
        "--cached", action="store_true", help="run none of Optuna's searches, and use the kept ones"
    )
    arguments = parser.parse_args()
    if arguments.seeds < 1 or not PARTS.keys() >= {*arguments.parts}:
        parser.error(f"give at least 1 seed, and choose parts from {', '.join(PARTS)}")
    if not peers.become_optuna_python():
        raise BenchError("these figures mean nothing without Optuna's")
    release = BUILD / "release"
    subprocess.run(["ninja", "-C", release, DRIVER.relative_to(release)], stdout=2, check=True)
    os.environ["OMP_NUM_THREADS"] = "1"
    for name in arguments.parts or PARTS:
        PARTS[name](Options(arguments.seeds, arguments.curves, arguments.cached))


if __name__ == "__main__":
    try:
        main()
    except (BenchError, subprocess.SubprocessError) as error:
        sys.exit(f"bench: {error}")
