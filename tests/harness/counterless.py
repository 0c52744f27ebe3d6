"""Scripts that print no epoch or step, and what their results must be."""

# The state is the list of the values so far. With n=2, an epoch that is made again gives another
# value, unless it is the best or the last. `lineage` has the values that led to the final model.
TRAIN = """
set -e
habit=$1 n=$2 best=$((2 + $2 % 2)) state=$DROVER_CHECKPOINT_DIR/last.lineage
[ $habit != own-folder ] || state=./last.lineage
save() { echo "$values" >"$state.tmp"; mv "$state.tmp" "$state"; }
work() { [ -n "$HURRY" ] || sleep "$1"; }

values=$(cat "$state" 2>/dev/null || true)
case $habit in
evaluates-first) values=${values:-0.95}; echo "loss=${values##* }" ;;
evaluates-long) [ -n "$values" ] || { values=0.95; echo "loss=$values"; } ;;
esac
epoch=$(echo ${values#0.95} | wc -w)
while [ $epoch -lt 6 ]; do
    epoch=$((epoch + 1))
    loss=0.$((epoch == best ? 1 : 9 - epoch))$n
    [ $n = 1 ] || [ $epoch = $best ] || [ $epoch = 6 ] || loss=$loss$((DROVER_ATTEMPT % 9 + 1))
    values="$values $loss"
    case $habit in
    save-first) work 0.8; save; work 0.3; echo "loss=$loss" ;;
    evaluates-long) work 0.08; save; work 1; echo "loss=$loss" ;;
    on-improvement)
        work 1.1
        [ $epoch != 6 ] && [ $(((epoch + DROVER_ATTEMPT) % 3)) = 0 ] || save
        echo "loss=$loss" ;;
    seldom) work 1; echo "loss=$loss"; work 0.1; [ $((epoch % 2)) = 1 ] || save ;;
    *) work 1.1; echo "loss=$loss"; save ;;
    esac
done
echo "$values" >"$DROVER_OUTPUT_DIR/lineage"
echo "$habit $n $best 1" >"$DROVER_OUTPUT_DIR/final"
"""
HABITS = [
    "print-first",
    "own-folder",
    "save-first",
    "evaluates-first",
    "evaluates-long",
    "on-improvement",
    "seldom",
]


def check_curves(run):
    """Each curve has every epoch once, from the attempts that made the final model."""
    points, files = run.do("curves", "--json").json, run.pull()
    for row in run.results():
        task = row["task"]
        curve = [point["value"] for point in points if point["task"] == task]
        lineage = [float(value) for value in files[f"{task}/lineage"].split()]
        assert curve == lineage, f"{row} has {curve} and not {lineage}\n{run.log(task)}"
        assert row["reason"] is None, row
