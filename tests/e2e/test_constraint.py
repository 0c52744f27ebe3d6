"""`constraint`, from the file to the results."""

import itertools
import json
import random

import pytest

HEADS = {"width": {"values": [6, 8, 12]}, "heads": {"values": [2, 3, 4]}}
DIVISIBLE = [
    {"width": width, "heads": heads}
    for width in (6, 8, 12)
    for heads in (2, 3, 4)
    if width % heads == 0
]


def heads(**keys):
    return {
        "command": "echo loss=${width}.${heads}",
        "parameters": HEADS,
        "metric": {"name": "loss"},
        "constraint": "width % heads == 0",
    } | keys


def plan(project, spec, *args, code=0):
    project.write("plan.yaml", spec)
    return project.drover("plan", "plan.yaml", *args, code=code)


def in_any_order(trials):
    return sorted(json.dumps(params, sort_keys=True) for params in trials)


def test_a_grid_neither_runs_nor_counts_what_it_rules_out(project):
    text = plan(project, heads()).out
    assert "A grid sweep of 7 tasks" in text
    assert "The constraint allows 7 of the 9 combinations." in text
    capped = project.finish(heads(run_cap=4))
    assert "a sweep of 4 tasks" in capped.client.err
    assert capped.column("params") == DIVISIBLE[:4]
    capped.do("resume", "--trials", 100)
    assert capped.column("params") == DIVISIBLE
    assert capped.status()["total"] == 7
    assert "has tried every combination" in capped.do("resume", "--trials", 200, code=2).err


@pytest.mark.parametrize("method", ["sobol", "tpe", "bayes"])
def test_a_search_ends_when_the_allowed_combinations_run_out(project, method):
    run = project.finish(heads(method=method, parallel=2))
    assert in_any_order(run.column("params")) == in_any_order(DIVISIBLE)


def test_a_queue_runs_each_item_at_the_allowed_points_and_keeps_its_constraint(project):
    spec = heads(command="echo ${item} loss=${width}.${heads}", items={"list": ["a", "b"]})
    assert plan(project, spec, "--json").json["total"] == 14
    run = project.finish(spec)
    assert run.column("params") == DIVISIBLE * 2
    refusal = run.do("resume", "--set", "constraint=width > 6", code=2).err
    assert "constraint: it cannot change once a queue has tasks" in refusal


def test_repeats_run_only_allowed_trials(project):
    spec = heads(command="echo loss=${width}.${heads}${seed}", repeats={"seed": [1, 2]})
    assert project.finish(spec).status()["tasks"]["succeeded"] == 2 * len(DIVISIBLE)


def test_one_that_nothing_satisfies_is_an_error_in_plan_and_run(project):
    spec = heads(constraint=["width % heads == 0", "heads > width"])
    message = "no combination of the parameters' values satisfies `width % heads == 0` and `heads >"
    assert message in plan(project, spec, code=2).err
    assert message in project.refuse(spec)


def test_a_mistake_is_shown_where_it_is(project):
    text = "command: echo ${args}\nparameters: {n: {values: [1, 2]}}\nconstraint: n % 2 = 0\n"
    message = "plan.yaml:3:13: constraint: at character 7, = is not valid here; write =="
    assert message in plan(project, text, code=2).err


@pytest.mark.parametrize("method", ["grid", "bayes"])
def test_an_update_cancels_what_it_rules_out_and_adds_what_it_allows(project, gates, method):
    script = "test $DROVER_TASK != 1 || hold; echo loss=$DROVER_PARAM_WIDTH"
    spec = heads(method=method, parallel=1, try_first=[{"width": 8, "heads": 3}], script=script)
    del spec["command"]
    run = project.start(spec | {"constraint": "width == 8"})
    gates.wait("1.1")
    run.do("stop", "--now")
    project.write("trial.yaml", spec)
    assert "is skipped, since the constraint rules it out" in run.do("resume", "--update").err
    assert run.column("state")[0] == "cancelled"
    assert in_any_order(run.column("params")[1:]) == in_any_order(DIVISIBLE)

    run.do("resume", "--set", "constraint=null")
    assert len(set(in_any_order(run.column("params")[1:]))) == 9
    assert run.status()["tasks"]["succeeded"] == 9
    assert "no combination" in run.do("resume", "--set", "constraint=width < 6", code=2).err


def test_bayes_resumes_to_the_same_trials_and_finds_a_best_point_on_the_boundary(project):
    spec = {
        "script": "echo $DROVER_PARAM_X $DROVER_PARAM_Y | awk '{ print \"gain=\" $1 * $2 }'",
        "parameters": {name: {"min": 0.0, "max": 1.0} for name in "xy"},
        "metric": {"name": "gain", "goal": "maximize"},
        "method": "bayes",
        "seed": 3,
        "parallel": 1,
    }
    project.finish(spec | {"run_cap": 12}, name="free")
    spec |= {"constraint": "x + y <= 1", "warm_start": "free"}
    straight = project.finish(spec | {"run_cap": 18}, name="straight")
    run = project.finish(spec | {"run_cap": 10})
    run.do("resume", "--trials", 18)
    assert run.column("params") == straight.column("params")
    assert all(params["x"] + params["y"] <= 1 for params in run.column("params"))
    assert 0.247 < run.status()["best"]["value"] <= 0.25


VALUES = {
    "a": [-7, -1, 0, 2, 5, 12],
    "b": [-2.5, -3, 0, 0.1, 1, 4.0],
    "s": ["", "ab", "b", None],
    "t": [True, False],
}


class Conditions:
    """Writes random conditions, with few brackets so that precedence matters."""

    def __init__(self, seed):
        self.pick = random.Random(seed).choice

    def series(self, part, operators):
        text = part()
        for _ in range(self.pick([0, 1, 1, 2])):
            text += f" {self.pick(operators)} {part()}"
        return text

    def atom(self, depth):
        simple = ["a", "a", "b", "b", "t", "2", "3", "0.5", "1e1", "True", "-a", "-2", "len(s)"]
        nested = ["({})", "-({})", "abs({})", "min({}, b)", "max([a, {}])", "(b if t else {})"]
        nested += ["(a or {})", "({} and b)", "[b, {}][t]"]
        if depth > 0 and self.pick([True, False, False]):
            return self.pick(nested).format(self.number(depth - 1))
        return self.pick(simple) + self.pick(["", "", "", "", " ** 2", " ** -1", " ** t"])

    def number(self, depth=1):
        return self.series(lambda: self.atom(depth), ["+", "-", "*", "/", "//", "%"])

    def comparison(self):
        relations = ["<", "<=", ">", ">=", "==", "!="]
        chain = f"{self.number()} {self.pick(relations)} {self.series(self.number, relations)}"
        return self.pick(["", "", "not "]) + self.pick(
            [
                *[chain] * 5,
                f"{self.number()} {self.pick(['in', 'not in'])} [0, 1, b, {self.number()}]",
                f"s {self.pick(relations)} 'ab'",
                self.pick(["s is None", "s != None", "'b' in s", "s in ('b', None)", "t"]),
                self.pick(["(a, t) in [(2, 1), (0, False)]", "(s or a > 0)", "2 ** b ** 2 > a"]),
            ]
        )

    def condition(self):
        return self.series(self.comparison, ["and", "or"]) + self.pick(
            [" and a < 99", " or a > 99"]
        )


def holds_in_python(code, params):
    try:
        return bool(eval(code, {}, params))
    except (ArithmeticError, TypeError):
        return False


@pytest.mark.parametrize("count", [40, pytest.param(600, marks=pytest.mark.slow)])
def test_a_condition_means_what_it_means_in_python(project, count):
    grid = [
        dict(zip(VALUES, values, strict=True)) for values in itertools.product(*VALUES.values())
    ]
    parameters = {name: {"values": values} for name, values in VALUES.items()}
    for seed in range(count):
        text = Conditions(seed).condition()
        code = compile(text, "constraint", "eval")
        expected = [params for params in grid if holds_in_python(code, params)]
        spec = {"command": "echo ${args}", "parameters": parameters, "constraint": text}
        client = plan(project, spec, "--json", "--show", len(grid), code=0 if expected else 2)
        if expected:
            assert [task["params"] for task in client.json["tasks"]] == expected, text
        else:
            assert "no combination" in client.err, text
