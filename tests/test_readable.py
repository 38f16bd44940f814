"""The C reads as a reviewer needs it to: the law first, few arguments, and no long line."""

import re
import subprocess

import casadi as ca
import numpy as np
import pytest

from auvdock import (
    Actuator,
    Block,
    Controller,
    Formula,
    Goal,
    Parameter,
    Plant,
    Port,
    Scenario,
    Signal,
    State,
    Task,
    save,
)
from auvdock.codegen.layout import within_width
from auvdock.codegen.plant import plant_files
from auvdock.core.files import write_together
from graphs import c_answers
from support import GENERATED, STRICT
from test_stages import controller, formula

STORY = "a label that goes on, see http://example.org/a*/b, " * 6 + "x" * 150


@pytest.mark.parametrize(
    "broken",
    [
        """    const float t = {a} + 1234.5f
                    + ({a} * 2.0f) + 1.0f;""",
        """    const float result =
        {a} * ({a} + 1.0f);""",
        """    out[0] = ({a} < {a})
             ? {a}
             : {a};""",
        """static void f(const float *{a},
              float *{a})""",
        """    if (({a} != 0.0f)
        || ({a} != 0.0f)) {{""",
    ],
)
def test_a_line_breaks_at_its_loosest_operators(broken):
    broken = broken.format(a="a" * 48)
    assert within_width(re.sub(r"\n +", " ", broken)) == broken


def test_a_long_comment_goes_on_under_itself_or_above_its_code():
    words = " ".join(["word"] * 23)
    assert within_width(f"#define A 1 /* {words} */") == f"#define A 1 /* {words[:99]}\n             * {words[100:]} */"
    assert within_width(f"    {'a' * 110} = 1; /* why */") == f"    /* why */\n    {'a' * 110} = 1;"
    macro = f"#define {'A' * 110}   17"
    assert within_width(macro) == f"#define {'A' * 110} \\\n    17"


def test_the_longest_names_and_labels_fit(tmp_path):
    def labelled(kind, name, **fields):
        return kind(name=f"{name} {STORY}", unit=STORY, meaning=STORY, **fields)

    states = [labelled(Signal, name, low=-9, high=9) for name in ("position", "speed")]
    force, mass = labelled(Actuator, "force", low=-9, high=9, slew=3), labelled(Parameter, "mass", value=2)
    plant = Plant.define(states, [force], lambda x, u, p: [x[states[1].name], u[force.name] / p[mass.name]], [mass])
    goal, start = Goal(spans={states[0].name: (-1, 1)}), Scenario(start={states[0].name: (2, 3)})
    task = Task.define("p" * 48, plant, goal=goal, period=0.1, timeout=1, scenarios={"any": start})
    obs, gains = ca.SX.sym("obs", 2), ca.SX.sym("parameters", 2)
    law = {"s" * 40: Formula.trace({"obs": obs, "parameters": gains}, {"cmd": -ca.dot(gains, obs)})}
    made = Controller.for_task(task, STORY, law, parameters={f"k{at} {STORY}": at for at in (1, 2)}, name="n" * 48)

    files = save(made, "bundle").sources() | plant_files(task)
    assert [line for text in files.values() for line in text.splitlines() if len(line) > 120] == []
    assert not any("//" in text for text in files.values())
    write_together(tmp_path, files)
    subprocess.run(["cc", *STRICT, "-fsyntax-only", *tmp_path.glob("*.c")], check=True)


def test_the_checked_in_c_has_no_long_line_and_no_long_list_of_arguments():
    for path in GENERATED.glob("*/*/*.[ch]"):
        text = path.read_text()
        assert max(map(len, text.splitlines())) <= 120, path
        lists = re.findall(r"(?m)^static [\w ]+ (?:stage|run)_\w+\((.*?)\)", text, re.DOTALL)
        assert all(arguments.count(",") < 7 for arguments in lists), path


def test_the_law_comes_first_and_weights_last():
    for path in GENERATED.glob("*/*/bundle.json"):
        text = next(path.parent.glob("*.c")).read_text()
        assert re.search(r"(?m)^static [\w ]+ (\w+)\([^;]*?\)\n\{", text)[1] == "run_law", path
        assert not re.search(r"_weight\[|_words\[|#define TRACK_", text.partition(" run_law(")[0])


def test_a_mode_is_called_by_its_name():
    port = Port(name="gear", kind="choice", choices={"low": "", "high": "", "top": ""})

    def shift(obs, gear):
        following = ca.if_else(gear == 0, ca.if_else(obs > 1, 1, 0), 2)
        return {"following": following, "cmd": ca.if_else(following == 1, 2, -1)}

    state = {"gear": State(entries=["number"], next="following", port=port)}
    block = Block(stages={"shift": formula(shift, obs=1, gear=1)}, results=["cmd"], state=state)
    bundle = save(controller({"box": block}, 1, 1), "bundle")
    code = bundle.sources()["made.c"].partition("shift: a formula")[2].partition("\n}")[0]
    assert "== (float)BOX_GEAR_HIGH) ? 2.0f : -1.0f" in code and ": (float)BOX_GEAR_TOP" in code
    pilot = bundle.pilot()
    pilot.reset(np.zeros((1, 1)))
    assert [pilot.step(np.array([[obs]]))[0].item() for obs in (0, 2, 0)] == [-1, 2, -1]


def test_a_stage_that_only_renames_has_no_c_unless_the_old_name_is_still_read():
    first = formula(lambda obs: {"a": 2 * obs, "b": obs + 1}, obs=2)
    stages = {
        "first": first,
        "dropped": formula(lambda a: {"c": a}, a=2),
        "needed": formula(lambda b: {"d": b}, b=2),
        "last_one": formula(lambda b, c, d: {"e": b * c + d}, b=2, c=2, d=2),
        "result": formula(lambda e: {"cmd": e}, e=2),
    }
    bundle = save(controller({"all": Block(stages=stages, results=["cmd"])}, 2, 2), "bundle")
    assert set(re.findall(r"stage_(\w+)\(", bundle.sources()["made.c"])) == {"first", "needed", "last_one"}
    np.testing.assert_array_equal(c_answers(bundle, [[1, 2]]), [[6, 15]])


def test_a_stage_with_many_vectors_gets_them_by_name_even_if_one_is_called_io():
    names = ["io", *"abcdefgh"]
    spread = formula(lambda obs: {name: obs * rank for rank, name in enumerate(names, 2)}, obs=1)
    gather = formula(lambda **parts: {"cmd": [-part for part in parts.values()]}, **dict.fromkeys(names, 1))
    bundle = save(controller({"spread": spread, "gather": gather}, 1, 9), "bundle")
    assert ".io = io," in bundle.sources()["made.c"]
    np.testing.assert_array_equal(c_answers(bundle, [[-1]]), [range(2, 11)])
