"""What the report says that a verdict rests on, and what a fitted project carries for it."""

import base64
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pytest

from auvdock import envelope, fit, load, load_project, run, save
from auvdock.report import report_files
from auvdock.report.assumptions import assumptions
from auvdock.report.envelope import envelope_picture
from cart import cart, controller, damped
from known_designs import in_this_process
from test_fit import motor_trial


def lines_of(text):
    Path("p.toml").write_text(text)
    project = load_project("p.toml")
    return assumptions(project, project.problem.task.hardest).lines


@pytest.mark.parametrize(
    ("text", "topic", "words"),
    [
        ("seed = 0", "Coefficients", "all 31 published (REMUS-100)"),
        ("seed = 0", "Their spread", "12 drawn within ±20%; W_minus_B ±1 N; 19 taken as exact, added masses among"),
        ("seed = 0", "Current", "current_x -0.4 to 0.1 m/s; current_z ±0.02 m/s"),
        ("seed = 0", "Sensors", "every 0.2 s; noise 0.03 m, 0.005 rad, 0.02 m/s"),
        ("seed = 0", "Sensors", "no bias, no latency, no dropouts"),
        ("seed = 0", "Not modelled", "sway, roll and yaw; waves"),
        ("vehicle.Z_qdot = -2.5", "Coefficients", "1 typed (Z_qdot)"),
        ("vehicle.Z_qdot = -2.5", "Coefficients", "3 derived or estimated (M_wdot, X_qq, M_uq)"),
        ("hull = {mass = 148, length = 2.4, diameter = 0.3}", "Coefficients", "2 typed (m, length)"),
        ("fins.lag = 0.15", "Actuators", "commands act 0.2 s late; lag 0.15 s on delta_s; no slew limit"),
        ("scenarios.rough = {rate.x_r = 1, dropout = 0.02}", "Sensors", "but sampled at 1 Hz (x_r); noise"),
        ("scenarios.rough = {rate.x_r = 1, dropout = 0.02}", "Sensors", "dropouts in 2% of periods; no bias"),
        ('problem = "auv_sea"', "Current", "0 to 0.3 m/s from any side"),
        ('problem = "auv_sea"', "Sensors", "usbl: every 2 s, 0.6 to 1.4 s late, noise 0.1 m and"),
        ('problem = "auv_sea"', "Faults", "on blackout, dropout of camera, dropout of usbl"),
        ('problem = "rov"\nvehicle.m = 14', "Coefficients", "1 typed (m); 28 published (BlueROV2 Heavy)"),
        ('problem = "dc_motor"\nparameters.k = 0.4', "Coefficients", "1 typed (k); 1 published"),
    ],
)
def test_the_assumptions_follow_the_project(text, topic, words):
    assert words in lines_of(text)[topic]


def test_a_plant_of_the_users_gets_only_the_lines_that_mean_something():
    task = cart(stresses={})
    lines = assumptions(load_project(task), task.hardest).lines
    assert list(lines) == ["Tested against", "Sensors", "Actuators", "Not modelled"]


def test_the_envelope_of_a_current_with_one_component_is_a_line():
    picture = envelope_picture(envelope(save(controller(damped), "cart"), "drifting", runs=5), "pid")
    assert b">drift, m/s<" in base64.b64decode(picture.source.partition(",")[2])


def test_a_fitted_project_is_reported_against_its_log_after_it_is_moved_without_it(monkeypatch):
    log = motor_trial().rename("<b>&.csv")
    result = fit("dc_motor", log, "bench/motor.toml", mapping={"voltage": "U"})
    log.unlink()
    shutil.move("bench", "moved")

    def law(angle, speed):
        return -60 * angle - 17 * speed

    in_this_process(monkeypatch, lambda problem, kind: controller(law, problem.task))
    monkeypatch.setattr("auvdock.report.page.pictures", lambda *_: defaultdict(list))
    project = replace(load_project("moved/motor.toml"), controllers={"pid": {}}, targets=("host",))
    report = run(project, "out", quick=True)
    page, (reading,) = Path("out/report.html").read_text(), report.fit.readings
    assert reading.held_out == pytest.approx(result.readings[0].held_out, rel=1e-4) == pytest.approx(0.02, rel=0.1)
    assert "all 2 fitted" in page and "&lt;b&gt;&amp;.csv" in page and "<b>&" not in page
    assert "data:image/png" in page and 'id="envelope"' not in page and 'id="energy"' not in page

    Path("moved/motor.png").write_bytes(b"another picture")
    unproved = report.but(controllers=[report.controllers[0].but(proof=None)])
    page = report_files(unproved, project.problem.task, {"pid": load("out/dc_motor/pid")})["report.html"]
    assert "data:image/png" not in page and "is not the one that this fit drew" in page
    assert "<strong>Not proved</strong>" in page and "Frama-C, was missing" in page

    text = Path("moved/motor.toml").read_text()
    edited = text.replace(f"\nk = {project.problem.task.plant.nominal[0]}", "\nk = 0.6")
    assert lines_of(edited)["Coefficients"] == "1 typed since the fit (k); 1 fitted (tau)"
