import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

from auvdock import BadInput, reproduce
from auvdock.assess.cost.figures import Times
from auvdock.core.signal import names
from auvdock.problems import built_in
from auvdock.workflows import reproduction
from auvdock.workflows.reproduction.docking_paper.claims import comparisons
from auvdock.workflows.reproduction.docking_paper.trials import OURS, PAPER, PRINTED, Recipe, Trial, Trials
from auvdock.workflows.reproduction.findings import Findings
from support import auvdock


def test_the_quick_form_draws_both_papers_from_real_runs():
    result = auvdock("reproduce", "--quick", "--json", "--out", "papers")
    assert result.returncode == 0, result.stderr
    figures = json.loads(result.stdout)
    assert figures == json.loads(Path("papers/reproduction.json").read_text())
    docking, cells = ({row["what"]: row for row in paper["comparisons"]} for paper in figures["papers"])
    assert cells
    assert docking["Table 1: PID as printed"]["agrees"] is False
    assert docking["Table 1: PID with x_d = 4 m"]["ours"] == "soft dock in 26.8 s at 0.11 m/s"
    assert docking["Table 2: parametric"]["agrees"] is True
    assert sum(what.startswith("Table 5") for what in docking) == 6

    page, *pictures = figures["files"]
    assert {f"docking-{name}.png" for name in ("learning", "position", "velocity", "inputs")} < set(pictures)
    for name in pictures:
        assert f"]({name})" in Path("papers", page).read_text()
        assert imread(Path("papers", name))[..., :3].std() > 0.05


@pytest.mark.parametrize(("ddpg_time", "agrees"), [(12, True), (40, False)])
def test_a_claim_is_judged_from_the_median_seed(ddpg_time, agrees):
    task, step = built_in("auv").task, Times(median=1e-7, p99=1e-7, worst=1e-7, reference=1e-4)

    def trial(group, kind, time):
        track = dict.fromkeys([*names(task.observations), *names(task.commands)], np.array([0.1, -0.1]))
        curve = [{"steps": steps, "docked": 1, "soft": 1 / time, "reward": time} for steps in (time, 1000)]
        origin = {"J": 1, "curve": curve}
        return Trial(
            Recipe(group, kind, "paper"), origin, 1, step, True, True, 1, track | {"time": np.array([0, time])}
        )

    times = {"pid": [30], "parametric": [25], "dqn": [20, 21], "ddpg": [5, ddpg_time, 45]}
    trials = Trials([trial(group, kind, t) for group in (PRINTED, PAPER, OURS) for kind in times for t in times[kind]])
    rows = {row.what: row for row in comparisons(task, trials, 12.49)}
    assert rows["Figure 9: time to dock, s"].agrees is agrees
    assert f"DDPG {ddpg_time}.0" in rows["Figure 9: time to dock, s"].ours


def test_it_replaces_only_its_own_files(monkeypatch):
    def drawing(name):
        for paper in (reproduction.docking_paper, reproduction.cell_paper):
            monkeypatch.setattr(paper, "reproduce", lambda _: Findings(paper="", comparisons=(), pictures={name: b""}))
        reproduce("papers")

    drawing("old.png")
    Path("papers/notes.txt").write_text("mine")
    drawing("new.png")
    kept = {path.name for path in Path("papers").iterdir()}
    assert kept == {"new.png", "notes.txt", "reproduction.json", "reproduction.md"}
    Path("papers/mine.png").write_text("mine")
    with pytest.raises(BadInput, match=r"mine\.png"):
        drawing("mine.png")
    assert Path("papers/mine.png").read_text() == "mine"
