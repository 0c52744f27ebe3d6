"""Measures drover beside xargs, Optuna and a pod per trial, and prints a Markdown table."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import agent_part
import balancer_part
import checkpoint_part
import cluster_parts
import encryption_part
import folder_part
import image_part
import metric_part
import parts
import preload_part
import queue_part
import scaling_part
import wake_part
from workload import BUILD, SCRATCH, BenchError

PARTS = {
    "rate": parts.rate,
    "start": parts.start,
    "folders": folder_part.folders,
    "scale": parts.scale,
    "metrics": metric_part.metrics,
    "idle": parts.idle,
    "checkpoint": checkpoint_part.checkpoint,
    "queue": queue_part.queue,
    "agent": agent_part.agent,
    "scaling": scaling_part.scaling,
    "wake": wake_part.wake,
    "balancer": balancer_part.balancer,
    "image": image_part.image,
    "preload": preload_part.preload,
    "agents": cluster_parts.agents,
    "cluster": cluster_parts.cluster,
    "encryption": encryption_part.encryption,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=__doc__,
        epilog="DROVER names the binary to measure (default: build/drover). `bench/run search` and "
        "`bench/run stopping` measure how well sweeps search, and have options of their own.",
    )
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)"
    )
    parser.add_argument(
        "--trials",
        type=int,
        default=2_000,
        help="for rate, queue, cluster and encryption (default: 2000)",
    )
    parser.add_argument(
        "--scale",
        type=int,
        default=100_000,
        help="for scale; queue lists ten times as many (default: 100000)",
    )
    parser.add_argument(
        "--checkpoint-mb",
        type=int,
        default=5_000,
        help="for checkpoint and encryption (default: 5000)",
    )
    parser.add_argument(
        "--metric-trials", type=int, default=10_000, help="for metrics (default: 10000)"
    )
    parser.add_argument(
        "--baseline", type=Path, metavar="PROGRAM", help="for encryption: a drover without it"
    )
    parser.add_argument("--preload-trials", type=int, default=30, help="for preload (default: 30)")
    for option, choices in [
        ("--framework", preload_part.FRAMEWORKS),
        ("--contender", preload_part.CONTENDERS),
    ]:
        parser.add_argument(
            option,
            action="append",
            choices=choices,
            default=[],
            help="for preload; may be repeated (default: all)",
        )
    parser.add_argument("--no-optuna", action="store_true", help="leave out the slowest peer")
    arguments = parser.parse_args()
    for name in arguments.parts:
        if name not in PARTS:
            parser.error(f"no part is called {name}; choose from {', '.join(PARTS)}")
    return arguments


def prepare_scratch() -> None:
    """State must be on a real disk, since in memory its durability would cost nothing."""
    SCRATCH.mkdir(parents=True, exist_ok=True)
    kind = subprocess.check_output(["stat", "-f", "-c", "%T", SCRATCH], text=True).strip()
    if kind in ("tmpfs", "ramfs"):
        raise BenchError(f"{SCRATCH} is on {kind}; move the checkout to a disk")


def format_row(figure: parts.Figure) -> str:
    verdict = "" if figure.met is None else "met" if figure.met else "**missed**"
    return f"| {figure.measure} | {figure.result} | {figure.target} | {verdict} |"


def main() -> None:
    arguments = parse_arguments()
    binary = Path(os.environ.get("DROVER", BUILD / "drover")).resolve()
    if not os.access(binary, os.X_OK):
        raise BenchError(f"{binary} is no program; run make, or set DROVER")
    prepare_scratch()
    settings = parts.Settings(
        binary,
        arguments.trials,
        arguments.scale,
        not arguments.no_optuna,
        arguments.checkpoint_mb,
        arguments.metric_trials,
        arguments.baseline and arguments.baseline.resolve(),
        arguments.preload_trials,
        arguments.framework,
        arguments.contender,
    )
    figures = [figure for name in arguments.parts or PARTS for figure in PARTS[name](settings)]
    print("| Measure | Result | Target | Verdict |")
    print("|---|---|---|---|")
    for figure in figures:
        print(format_row(figure))


if __name__ == "__main__":
    try:
        main()
    except (BenchError, subprocess.SubprocessError) as error:
        sys.exit(f"bench: {error}")
