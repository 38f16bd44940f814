import base64
import json
import re
import shutil
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import casadi as ca
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from auvdock import (
    Actuator,
    BadInput,
    Goal,
    Plant,
    Problem,
    Project,
    Scenario,
    Signal,
    Task,
    evaluate,
    load,
    prove,
    run,
    save,
    verify,
)
from auvdock.core.budget import Budget
from auvdock.core.controller import Controller
from auvdock.core.formula import Formula
from auvdock.design import credit
from auvdock.report import pictures
from auvdock.report.results import Report
from auvdock.report.samples import first_commands, sample
from auvdock.workflows import running
from cart import SCENARIOS, cart, controller, damped
from known_designs import REFINED, STRESS, TITLE, in_this_process, project
from support import assert_refused, auvdock, wrapped


@pytest.fixture
def known_designs(monkeypatch):
    in_this_process(monkeypatch)
    monkeypatch.setattr("auvdock.report.page.pictures", lambda *_: defaultdict(list))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    with pytest.MonkeyPatch.context() as patch:
        in_this_process(patch)
        return out, run(project("pid", "parametric", "dqn", "ddpg", targets=()), out, quick=True)


@pytest.mark.needs("cortex-m4f")
def test_each_controller_gets_its_own_verdict_and_the_quickest_of_the_best_is_chosen(finished):
    out, report = finished
    pid, parametric, dqn, ddpg = report.controllers
    assert [at.ready for at in report.controllers] == [True, False, False, True]
    assert (report.passed, report.recommended, report.target) == (True, "ddpg", "cortex-m4f")
    assert ddpg.hardest.time.median < pid.hardest.time.median
    assert parametric.verified and "soft on pushed, and the task asks for 99%" in parametric.objections[0]
    assert dqn.objections == ("could not be designed: MemoryError('no room')",)
    assert list(pid.evaluations) == list(SCENARIOS) and list(pid.costs) == ["host", "cortex-m4f"]

    assert sorted(path.name for path in (out / "cart").iterdir()) == ["ddpg", "parametric", "pid", "plant"]
    assert sorted(path.name for path in (out / "cart/plant").iterdir()) == ["cart_plant.c", "cart_plant.h"]
    assert load(out / ddpg.folder).fingerprint == ddpg.fingerprint and verify(out / ddpg.folder).passed
    assert Report.parse(json.loads((out / "report.json").read_text(), parse_constant=pytest.fail)) == report


@pytest.mark.needs("chromium", "cortex-m4f")
def test_the_report_in_a_browser(finished):
    out, report = finished
    alone = Path(shutil.copy(out / "report.html", "alone.html")).resolve()
    assert alone.stat().st_size < 5_000_000
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests, complaints = browser.new_page(viewport={"width": 1280, "height": 650}), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))  # a blocked request shows up here
        page.goto(alone.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()] and complaints == []
        assert page.inner_text("h1") == TITLE and page.title().startswith(TITLE)
        assert page.locator("#robustness th", has_text=STRESS).count() == 1

        for answer, text in (
            ("#fly", "ddpg"),
            ("#verified", "Yes"),
            ("#fits", "Yes"),
            ("#assumptions", None),
        ):
            box = page.locator(answer).bounding_box()
            assert box["y"] + box["height"] <= 650
            assert text is None or page.inner_text(f"{answer} strong") == text
        page.evaluate("document.querySelectorAll('details').forEach(folded => folded.open = true)")
        for section in (
            "fly",
            "sensitivity",
            "margins",
            "flight table",
            "statuses",
            "robustness",
            "verification",
            "cost",
        ):
            text = page.inner_text(f"#{section}")
            assert text.count("ddpg") - text.count("_ddpg") == text.count(REFINED) > 0, section
        assert "open-loop" in page.inner_text("#summary table") and "no room" in page.inner_text("#summary")
        assert str(report.controllers[1].hardest.soft) in page.inner_text("#flight")
        stray = report.controllers[1].hardest.straying.extremes[0]
        assert f"position {stray.least:.3g} to {stray.most:.3g} m" in page.inner_text("#statuses")
        assert f"0 of {sum(at.runs for at in report.best.evaluations.values()):,}" in page.inner_text("#summary")
        assert "ABORTED (32), SUSPECT (64)" in page.inner_text("#interface")
        assert str(report.best.verification.branches[0]) in page.inner_text("#verification")
        assert report.best.fingerprint in page.inner_text("#record")
        assert "cart_ddpg_step" in page.inner_text("#interface")
        assert f"{report.best.costs['cortex-m4f'].instructions.worst_case:,}" in page.inner_text("#cost")
        for section in ("flight", "robustness"):
            widths = page.locator(f"#{section} img").evaluate_all("images => images.map(image => image.naturalWidth)")
            assert widths and min(widths) > 0
        assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")

        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins
        assert page.evaluate("document.documentElement.scrollWidth") == 688
        assert page.pdf(format="A4").startswith(b"%PDF")


def test_a_name_stays_text_inside_a_picture(finished):
    drawings = re.findall(r'svg\+xml;base64,([^"]+)', (finished[0] / "report.html").read_text())
    texts = [text for svg in drawings for text in ElementTree.fromstring(base64.b64decode(svg)).itertext()]
    assert any(text.startswith(STRESS) for text in texts)


def test_the_smallest_task_gets_a_report_even_if_its_plant_blows_up(monkeypatch):
    """One state, no parameter, no soft limit, no bound, and nothing left to chance."""
    level, flow = Signal(name="level", low=-2, high=2), Actuator(name="flow", low=-3, high=3)
    plant = Plant.define([level], [flow], lambda x, u, p: [x["level"] ** 3 + u["flow"]], step=0.01)
    goal, scenarios = Goal(spans={"level": (-0.1, 0.1)}), {"only": Scenario(start={"level": 1})}
    task = Task.define("tank", plant, scenarios=scenarios, goal=goal, period=0.1, timeout=3, bounds=())
    obs = ca.SX.sym("obs")
    laws = {kind: Formula.trace({"obs": obs}, {"cmd": gain * obs}) for kind, gain in (("pid", -3), ("cells", 3))}
    in_this_process(monkeypatch, lambda _, kind: Controller.for_task(task, kind, {"law": laws[kind]}))
    report = run(Project("tank", Problem(task), {"pid": {}, "cells": {}}, targets=("host",)), "out", quick=True)
    assert (report.passed, report.recommended) == (True, "pid")
    assert report.controllers[1].verified and report.controllers[1].hardest.failures[0].cause == "diverged"
    assert "Its one run of only is soft" in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    ("origin", "shown"),
    [
        ({}, "ddpg"),
        ({"method": REFINED}, REFINED),
        ({"method": "a spring"}, "ddpg, a spring"),
    ],
)
def test_a_controller_is_credited_to_what_made_it(origin, shown):
    assert credit(controller(damped, kind="ddpg", origin=origin)) == shown


@pytest.mark.parametrize(
    ("approach", "caption"),
    [("speed", "position against speed"), ("position", "speed against position"), (None, "speed against position")],
)
def test_paths_are_drawn_along_the_goals_approach(approach, caption):
    goal = Goal(spans={"speed": (-0.3, 0.3), "position": (-0.1, 0.1)}, approach=approach)
    bundle = save(controller(damped, cart(goal=goal)), "pid")
    drawn = pictures._paths(bundle.task, {"pid": sample(bundle, {"pushed": evaluate(bundle, runs=5)})})
    assert [picture.caption for picture in drawn] == [caption]


def test_a_control_surface_is_the_law_and_not_the_monitor():
    """Every point is far from the last, and none has a history."""
    bundle = save(controller(lambda position, speed: -0.3 * position - 0.2 * speed), "pid")
    obs = np.random.default_rng(0).uniform((-3, -1), (-0.5, 1), (200, 2))
    pilot = bundle.pilot()
    for points in (obs, obs, obs[::-1]):
        assert first_commands(bundle.task, pilot, points)[:, 0] == pytest.approx(points @ (-0.3, -0.2), abs=1e-6)


def test_a_run_fails_when_no_controller_meets_the_task(known_designs):
    report = run(project("parametric"), "out", quick=True)
    assert (report.passed, report.recommended, report.failures) == (False, None, ("no controller is ready to fly",))
    assert "None is ready" in Path("out/report.html").read_text()
    assert not run(project("dqn"), "out", quick=True).passed


def test_a_broken_budget_fails_the_run(known_designs):
    roomy = run(project("pid", budget=Budget(flash=10**6)), "out", quick=True)
    sizing = roomy.controllers[0].sizing
    assert roomy.passed and sizing.reason in Path("out/report.html").read_text()

    most = (sizing.floor.flash + sizing.chosen.flash) // 2
    report = run(project("pid", budget=Budget(flash=most)), "out", quick=True)
    assert not report.passed and not report.controllers[0].ready and f"the budget is {most:,}" in report.failures[0]

    hopeless = run(project("pid", budget=Budget(flash=100)), "out", quick=True)
    assert not hopeless.passed and "no controller can meet the budget" in hopeless.controllers[0].objections[0]


def test_c_that_fails_verification_fails_the_run_though_another_is_ready(known_designs, monkeypatch):
    def save_and_spoil(controller, folder, target):
        bundle = save(controller, folder, target)
        if controller.kind == "ddpg":
            (folder / "cart_ddpg.c").write_text(bundle.sources()["cart_ddpg.c"].replace("4.5f", "4.6f"))
        return bundle

    monkeypatch.setattr(running, "save", save_and_spoil)
    report = run(project("pid", "ddpg"), "out", quick=True)
    assert (report.passed, report.recommended) == (False, "pid")
    assert report.failures[0].startswith("ddpg fails verification")
    assert "The run fails" in Path("out/report.html").read_text()


@pytest.mark.needs("frama-c")
def test_an_alarm_fails_the_run_though_the_c_is_verified(known_designs, monkeypatch):
    def save_and_spoil(controller, folder, target):
        bundle = save(controller, folder, target)
        if controller.kind == "ddpg":
            wrapped(bundle, "if (obs[0] == 1.2345f) cmd[0] = 9.0f")
        return bundle

    monkeypatch.setattr(running, "save", save_and_spoil)
    monkeypatch.setattr(running, "prove", prove)
    report = run(project("pid", "ddpg"), "out", quick=True)
    pid, ddpg = report.controllers
    assert pid.proof.passed and ddpg.verified and not (ddpg.proof.passed or ddpg.ready)
    assert (report.passed, report.recommended) == (False, "pid")
    assert report.failures == (f"ddpg fails the proof; {ddpg.proof.alarms[0]}",)


def test_without_the_arm_tools_or_the_analyser_a_line_says_what_to_install(known_designs, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: None if name.startswith(("arm-", "frama-")) else which(name))
    monkeypatch.setattr(running, "prove", prove)
    report = run(project("pid", targets=()), "out", quick=True)
    assert (report.passed, report.target, report.best.proof, len(report.notes)) == (True, "host", None, 2)
    assert "install gcc-arm-none-eabi" in report.notes[0] and "frama-c-base" in report.notes[1]
    with pytest.raises(BadInput, match="install"):
        run(project("pid", targets=("cortex-m7",)), "out")


def test_the_command_trains_for_real_and_ends_with_its_tables():
    Path("motor.toml").write_text('problem = "dc_motor"\ntargets = ["host"]\n[required]\nwide = 0.95\n')
    result = auvdock("run", "motor.toml", "--quick")
    assert result.returncode == 1 and "error: no controller is ready" in result.stderr  # a sixth of the starts are lost
    assert re.search(r"^pid +no +yes +8\d\.\d%.*\ncells +no +yes +8\d\.\d%", result.stdout, re.MULTILINE)
    assert "Fly" not in result.stdout and "auvdock run motor.toml --quick" in Path("out/report.html").read_text()
    assert_refused(auvdock("run", "dc_motor", CC="no-such-compiler"), "no C compiler")
