"""Estimates pi with Ray tasks, and says how many nodes did the work."""

import random

import ray

THROWS = 500_000


@ray.remote(scheduling_strategy="SPREAD")  # type: ignore[misc]
def throw() -> tuple[str, int]:
    hits = sum(random.random() ** 2 + random.random() ** 2 < 1 for _ in range(THROWS))
    return ray.get_runtime_context().get_node_id(), hits


ray.init()
results = ray.get([throw.remote() for _ in range(16)])
pi = 4 * sum(hits for _, hits in results) / (THROWS * len(results))
print(f"pi={pi:.4f} nodes={len({node for node, _ in results})}")
