"""When `run` may say that a controller is ready to fly."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from scipy.stats import binomtest

from auvdock import CheckFailed, Problem, Scenario, run
from auvdock.assess import requirement
from auvdock.assess.statistics import Share
from auvdock.cli.commands.run import command
from auvdock.report.results import recommendation
from auvdock.targets.tools import ToolFailed
from auvdock.workflows import running
from cart import SCENARIOS, cart
from known_designs import in_this_process, project

PUSHED = SCENARIOS["pushed"]
# The rail ends at -4, so one start in 400 is lost before the controller can act.
NEARLY_ALWAYS = {"edge": Scenario(start={"position": (-4.005, -2), "speed": 0})}


@pytest.fixture(autouse=True)
def _known_designs(monkeypatch):
    in_this_process(monkeypatch)
    monkeypatch.setattr("auvdock.report.page.pictures", lambda *_: defaultdict(list))


def of(task):
    return replace(project("pid"), problem=Problem(task))


def printed(task, monkeypatch, capsys):
    """What the command prints, and whether it passes."""
    monkeypatch.setattr(running, "load_project", lambda _: of(task))
    try:
        command("cart", quick=True)
    except CheckFailed:
        return capsys.readouterr().out, False
    return capsys.readouterr().out, True


def test_ready_is_judged_on_the_scenario_designed_for(monkeypatch, capsys):
    text, passed = printed(cart({"pushed": PUSHED, "late": PUSHED.but(delay=12)}), monkeypatch, capsys)
    assert not passed and "Fly" not in text and "soft on late, and the task asks for 99%" in text
    assert "pid came nearest on late; its commonest failures are " in text and "run without --quick" in text


def test_a_project_that_requires_less_is_told_how_the_hardest_scenario_went(monkeypatch, capsys):
    task = cart({"pushed": PUSHED, "late": PUSHED.but(delay=12)}, required={"pushed": 0.9})
    text, passed = printed(task, monkeypatch, capsys)
    assert passed and "Fly pid" in text
    for shown in (text, Path("out/report.html").read_text()):
        assert "runs of pushed, with a lower bound of 98." in shown
        assert "runs of late, with a lower bound of" in shown and "nothing is required there" in shown


def test_a_false_arrival_in_any_scenario_is_never_ready(monkeypatch, capsys):
    task = cart({"biased": PUSHED.but(bias={"position": 1}), "pushed": PUSHED})
    text, passed = printed(task, monkeypatch, capsys)
    assert not passed and "Fly" not in text
    assert "pid is not ready: a false arrival in" in text and "asks for" not in text and "Next" not in text


def test_a_lucky_start_does_not_pass_a_strict_requirement(monkeypatch):
    monkeypatch.setitem(running._RUNS, "quick", (20, 20))
    (pid,) = run(of(cart(NEARLY_ALWAYS, required={"edge": 0.999})), "out", quick=True).controllers
    assert min(pid.hardest.failures[0].seeds) >= 20
    assert not pid.ready and pid.hardest.verdict == "not met"


def test_enough_runs_are_flown_to_show_what_is_true():
    report = run(of(cart(NEARLY_ALWAYS)), "out", quick=True)
    result = report.best.hardest
    exact = binomtest(result.soft.count, result.runs).proportion_ci(1 - 0.05 / result.looks).low
    assert result.runs > 400 and exact >= 0.99
    assert f"(at least {int(exact * 1e4) / 100:.2f}%)" in Path("out/report.html").read_text()


def test_a_share_that_the_runs_cannot_decide_is_not_ready(monkeypatch):
    monkeypatch.setattr(requirement, "looks", lambda first, *_: [first])
    (pid,) = run(of(cart(required={"pushed": 0.999})), "out", quick=True).controllers
    assert pid.objections == ("100% soft on pushed, but 400 runs show only 99.08%, and the task asks for 99.9%",)


@pytest.mark.parametrize(("failures", "chosen"), [(1, "quick"), (20, "sure")])
def test_the_quicker_is_chosen_only_where_the_runs_cannot_tell_them_apart(failures, chosen):
    def ready(kind, soft, seconds):
        hardest = SimpleNamespace(soft=Share.of(soft, 10_000), time=SimpleNamespace(median=seconds))
        return SimpleNamespace(kind=kind, ready=True, decisive=hardest)

    assert recommendation([ready("sure", 10_000, 15), ready("quick", 10_000 - failures, 14)]) == chosen


def test_a_tool_that_breaks_is_no_verdict(monkeypatch):
    def broken(*_):
        raise ToolFailed("the compiler was killed")

    monkeypatch.setattr(running, "verify_on", broken)
    with pytest.raises(ToolFailed):
        run(project("pid"), "out", quick=True)
    assert not Path("out").exists()
