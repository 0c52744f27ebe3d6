"""A sweep in which `early_terminate: auto` pauses trials, and what its results must be."""

from harness.project import sweep

# Only an epoch after which a trial may be paused has to outlast the commit of the save before it.
TRAIN = """
set -e
state=$DROVER_CHECKPOINT_DIR/state epoch=0
[ $HABIT != own-folder ] || state=./state
[ ! -e "$state" ] || epoch=$(wc -l <"$state")
save() { [ "${NODE_RANK:-0}" != 0 ] || { seq $epoch >"$state.tmp"; mv "$state.tmp" "$state"; }; }
[ $HABIT != on-sigterm ] || trap 'save; exit 1' TERM
[ $DROVER_TASK != "$HELD" ] || hold
while [ $epoch -lt 9 ]; do
    if [ $epoch -lt $SLOW_EPOCHS ]; then sleep 1.8; else sleep 0.05; fi &
    wait $!
    epoch=$((epoch + 1))
    [ $HABIT != save-first ] || { save; sleep 0.3; }
    echo "$DROVER_PARAM_N $epoch" >"$DROVER_OUTPUT_DIR/model"
    echo "Epoch $epoch/9 val_loss=$((10 - epoch)).0$DROVER_PARAM_N"
    case $HABIT in
    save-first | on-sigterm) ;;
    seldom) [ $((epoch % 2)) = 0 ] || save ;;
    *) save ;;
    esac
done
"""


def spec_of(count, habit="print-first", held="", slow_epochs=5, **keys):
    """Each trial is a little worse than the one before."""
    env = {"HABIT": habit, "HELD": str(held), "SLOW_EPOCHS": str(slow_epochs)}
    keys = {"metric": {"name": "val_loss"}, "early_terminate": "auto", "parallel": 1} | keys
    return sweep(count, TRAIN, env=env, **keys)


def check_results(run, may_lose_output=False):
    """Every trial has the start of its undisturbed curve, and the files of where that ends. A trial
    whose worker is killed while it is being pruned `may_lose_output`."""
    points, files = run.do("curves", "--json").json, run.pull()
    for row in run.results():
        task, n = row["task"], row["params"]["n"]
        curve = [(point["step"], point["value"]) for point in points if point["task"] == task]
        epochs = 9 if row["state"] == "succeeded" else len(curve)
        assert row["state"] in ("succeeded", "pruned")
        assert curve == [(epoch, float(f"{10 - epoch}.0{n}")) for epoch in range(1, epochs + 1)]
        assert row["value"] == curve[-1][1]
        assert row["state"] == "pruned" or files[f"{task}/model"] == f"{n} 9\n"
        assert may_lose_output or files[f"{task}/model"].startswith(f"{n} ")
    assert run.status()["best"]["task"] == 1
