"""A design method and a vehicle from outside the package go through the whole job."""

import subprocess
import sys
from pathlib import Path

import pytest

from auvdock import BadInput, Problem, Project, load, register_method, train
from auvdock.design import METHODS
from auvdock.report.results import Report
from cart import cart, controller, damped

# A script, since a worker process cannot import what `__main__` defines.
SCRIPT = """
import casadi as ca

import auvdock
from cart import cart


class Settings(auvdock.Record):
    stiffness: float = 1
    damping: float = 0


def spring(problem, settings, seed):
    obs = ca.SX.sym("obs", 2)
    force = -(settings.stiffness + seed / 10) * obs[0] - settings.damping * obs[1]
    law = auvdock.Formula.trace({"obs": obs}, {"cmd": [force]})
    return auvdock.Controller.for_task(problem.task, "spring", {"law": law}, origin={"method": "a damped spring"})


auvdock.register_method("spring", spring, Settings, presets={"quick": {"stiffness": 2}})
project = auvdock.Project("mine", auvdock.Problem(cart()), {"spring": {"damping": 3}}, targets=("host",))
auvdock.run(project, "out", quick=True)
auvdock.train_seeds("spring", [0, 1], project, "seeds", "quick", runs=20)
"""


@pytest.fixture(autouse=True)
def _forget_what_was_registered():
    yield
    METHODS.pop("spring", None)


def run_script(script):
    Path("script.py").write_text(f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n{script}")
    result = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return Report.model_validate_json(Path("out/report.json").read_text()), Path("out/report.html").read_text()


def test_a_scripts_method_reaches_the_workers_and_the_report():
    report, page = run_script(SCRIPT)
    assert (report.passed, report.recommended) == (True, "spring")
    assert report.best.origin["settings"] == {"stiffness": 2, "damping": 3}
    assert "cart_spring_step" in page
    first, second = (load(f"seeds/seed-{seed}").fingerprint for seed in (0, 1))
    assert first == report.best.fingerprint != second


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"kind": "pid"}, "taken"),
        ({"kind": "plant"}, "taken"),
        ({"kind": "../up"}, "lower-case"),
        ({"settings": dict}, "Record"),
        ({"presets": {"quik": {}}}, "did you mean 'quick'"),
    ],
)
def test_a_method_that_cannot_work_is_refused_when_it_is_registered(arguments, cause):
    with pytest.raises(BadInput, match=cause):
        register_method(**{"kind": "spring", "design": pytest.fail} | arguments)


def test_a_methods_own_check_comes_before_its_work():
    def check(problem, settings):
        raise BadInput(f"{problem.task.name} is too stiff")

    register_method("spring", pytest.fail, check=check)
    with pytest.raises(BadInput, match=r"controllers\.spring: cart is too stiff"):
        train("spring", "out", Project("mine", Problem(cart()), {"spring": {}}))


@pytest.mark.parametrize("result", [None, controller(damped, kind="pid")])
def test_a_method_must_return_a_controller_under_its_own_name(result):
    register_method("spring", lambda *_: result)
    with pytest.raises(BadInput, match="must return"):
        train("spring", "out", Project("mine", Problem(cart()), {}))
