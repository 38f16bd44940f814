"""`run` on a user's own task with sensors, and the report's pictures of missions."""

import base64
import re
from dataclasses import replace
from pathlib import Path

import casadi as ca
import numpy as np
import pytest

from auvdock import Controller, Formula, load_project, register_method, run
from auvdock.design import METHODS
from auvdock.report import missions
from auvdock.report.canvas import MODE_COLOURS
from auvdock.report.samples import Track
from auvdock.report.sensors import errors_of
from shuttle import shuttle


def test_run_reports_the_estimate_and_the_sensors_of_a_task_of_the_users(request):
    def design(problem, settings, seed):
        obs = ca.SX.sym("obs", 2)
        law = Formula.trace({"obs": obs}, {"cmd": 4 * (ca.fmin(0.2 - obs[0] / 2, 1) - obs[1])})
        return Controller.for_task(problem.task, "creep", {"law": law})

    register_method("creep", design)
    request.addfinalizer(lambda: METHODS.pop("creep"))
    task = shuttle(hazards=lambda obs: {"hit_the_wall": obs["position"] > 0.5}, required={"far": 0.9})
    report = run(replace(load_project(task), controllers={"creep": {}}, targets=("host",)), "out", quick=True)
    assert report.passed and report.hazards == ("hit the wall",)
    assert report.best.hardest.navigation.least_within.within > 0.9
    page = Path("out/report.html").read_text()
    for words in (
        "error of the estimate of position",
        "measured every 0.5 s",
        "10% wild, off by 1 to 2 m",
        "_estimate(",
    ):
        assert words in page
    assert re.search(r"obs\[1\]</code></th><td[^>]*>odometer", page)


def test_missions_are_coloured_by_mode_among_the_hazards():
    task = load_project("auv_sea").problem.task
    obs = np.zeros((41, len(task.observations)))
    obs[:, 0] = np.linspace(40, 0, 41)
    track = Track(np.arange(41), obs, np.zeros((41, 3)), True, np.repeat([1, 3], 20), {})
    drawn = {
        picture.caption: base64.b64decode(picture.source.partition(",")[2]).decode()
        for picture in missions.mission_views(task, "pid", "sea", [track])
    }
    assert [colour in drawn["on sea, from above"] for colour in MODE_COLOURS[1:4]] == [True, False, True]
    above, side = (drawn[f"on sea, from {view}, close to the goal"] for view in ("above", "the side"))
    assert ">struck<" in above and ">grounded<" not in above and ">struck<" in side and ">grounded<" in side


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("depth", "noise 0.02 m; bias ±0.3 m"),
        ("dvl", "noise 0.02 m/s; scale 0.99 to 1.01; 5% lost; silent for 2 to 10 s once in 200 s"),
        ("attitude", "noise 0.005 rad; bias ±0.0524 rad on psi"),
    ],
)
def test_a_sensors_errors_are_put_in_words(name, words):
    assert errors_of(load_project("auv_sea").problem.task.sensors[name]) == words
