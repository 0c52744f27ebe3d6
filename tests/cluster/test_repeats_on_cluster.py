"""`repeats` and `confirm` on a cluster."""

import pytest

SCRIPT = """
note $DROVER_PARAM_X.$DROVER_PARAM_SEED
[ $DROVER_TASK = 5 ] && hold confirming
echo loss=$((DROVER_PARAM_X + DROVER_PARAM_SEED * (12 - 2 * DROVER_PARAM_X)))
echo $DROVER_PARAM_SEED >"$DROVER_OUTPUT_DIR/seed"
"""


@pytest.mark.parametrize("loses_coordinator", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_best_are_confirmed(project, gates, loses_coordinator):
    run = project.follow(
        {
            "script": SCRIPT,
            "metric": {"name": "loss"},
            "parameters": {"x": {"values": [1, 3, 4]}},
            "repeats": {"seed": [0, 1, 2]},
            "confirm": 2,
            "parallel": 1,
        }
    )
    gates.wait("confirming")
    if loses_coordinator:
        admin = project.namespace.kubectl
        admin.text("delete", "pod", "--selector=drover/part=coordinator", "--force")
        run.client.expect("a new one has taken over")
    gates.open("all")
    run.client.wait()

    assert gates.notes() == ["1.0", "3.0", "4.0", "1.1", "1.2", "3.1", "3.2"]
    assert "Best: tasks 2,6-7  loss=9 (mean of 3, std 6)  x=3" in run.client.out
    assert "The winner's lead may be noise" in run.client.out
    assert run.column("value") == [11, 9, 4]
    assert run.pull("--best") == {"2/seed": "0\n", "6/seed": "1\n", "7/seed": "2\n"}
