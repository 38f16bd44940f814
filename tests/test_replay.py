"""Replaying logs: what is written and what is reported."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest

from auvdock import BadInput, load, replay
from auvdock.core.guard import Status
from auvdock.core.signal import Actuator, Signal
from auvdock.logs import reading, write_log
from auvdock.logs.mission import read_mission
from auvdock.targets.reference import ReferencePilot
from support import GENERATED, assert_refused, auvdock, copy_of

PID = GENERATED / "auv/pid"
HEADER = "time,x_r,z_r,theta_r,x_dot,z_dot,theta_dot,n"


@pytest.fixture(scope="module")
def pid():
    return load(PID)


def mission(bundle, times, handover=None):
    """Writes mission.csv with the Python reference's commands, and returns those. Row 5 is a dropout."""
    rng = np.random.default_rng(3)
    obs = rng.normal([10, 0, 0, 1, 0, 0, 100], 0.02, (len(times), 7))
    obs[5] = np.nan
    reference = ReferencePilot(bundle.controller)
    reference.reset(np.array([handover or bundle.task.handover]))
    cmd, status = map(np.concatenate, zip(*(reference.step(row[None]) for row in obs), strict=True))
    write_log("mission.csv", bundle.controller, times, obs, cmd, status)
    return cmd, status


def test_replay_writes_the_commands_and_statuses_of_one_continuous_run(pid):
    cmd, status = mission(pid, np.arange(40) * 0.2)
    result = auvdock("replay", PID, "mission.csv", "--json")
    report = json.loads(result.stdout)
    raised = {flag.name: count for flag in Status if (count := np.count_nonzero(status & flag))}
    assert raised["NOT_FINITE"] == 1
    assert (result.returncode, report["rows"], report["statuses"]) == (0, 40, raised)
    assert [(at["name"], at["compared"], at["differing"]) for at in report["differences"]] == [
        ("Q_m", 40, 0),
        ("delta_s", 40, 0),
    ]
    written = np.loadtxt("mission.replay.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(written, np.column_stack([np.arange(40) * 0.2, cmd, status]), atol=1e-3)


def test_a_log_that_evaluate_wrote_replays_exactly(pid):
    from auvdock import evaluate

    (path,) = evaluate(pid, "rough", 1, logs="logs").logs
    result = replay(pid, path, tolerance=0)
    assert result.passed and [at.largest for at in result.differences] == [0, 0]


def test_a_command_that_differs_is_found_on_its_line(pid):
    mission(pid, np.arange(20) * 0.2)
    rows = list(csv.reader(Path("mission.csv").read_text().splitlines()))
    rows[9][9] = str(float(rows[9][9]) + 0.001)
    Path("mission.csv").write_text("\n".join(map(",".join, rows)))
    result = replay(pid, "mission.csv")
    assert result.findings == ("delta_s differs from the log in 1 of 20 rows, first on line 10",)
    assert result.differences[1].largest == pytest.approx(0.001, rel=0.01)
    assert replay(pid, "mission.csv", tolerance=0.01).passed


def test_the_hand_over_is_the_command_that_an_early_dropout_holds(pid):
    Path("log.csv").write_text(f"{HEADER}\n0,,,,,,,\n")
    replay(pid, "log.csv", "out.csv", handover=[12.0, 0.125])
    assert Path("out.csv").read_text().splitlines()[1] == "0,12,0.125,1"
    with pytest.raises(BadInput, match="Q_m, delta_s"):
        replay(pid, "log.csv", handover=[12.0])


def test_a_ten_hertz_log_for_a_five_hertz_controller_is_reported(pid):
    assert "#define AUV_PID_PERIOD_S 0.2f" in pid.sources()["auv_pid.h"]
    mission(pid, np.arange(30) * 0.1)
    result = auvdock("replay", PID, "mission.csv")
    assert result.returncode == 1
    assert "wrong rate" in result.stderr and "10 Hz" in result.stderr and "5 Hz" in result.stderr


def test_gaps_and_disorder_are_reported_and_jitter_is_not(pid):
    times = np.arange(60) * 0.2 + np.random.default_rng(0).uniform(-0.02, 0.02, 60)
    mission(pid, times)
    assert replay(pid, "mission.csv").passed
    times[30:] += 1
    times[50:] -= times[50] - times[49]
    mission(pid, times)
    result = replay(pid, "mission.csv")
    assert [(gap.line, round(gap.seconds, 1)) for gap in result.gaps] == [(32, 1.2)]
    assert len(result.findings) == 2 and "line 52" in result.findings[0] and "1 gap" in result.findings[1]


def test_the_command_names_every_status_and_what_it_did_to_the_log():
    folder = copy_of("auv/pid", ".")
    source, opening = folder / "auv_pid.c", "int auv_pid_step(auv_pid_state *state, const float *obs, float *cmd)\n{\n"
    source.write_text(source.read_text().replace(opening, opening + "if (obs[0] > 30) return 32 + 64;"))
    Path("log.csv").write_text(HEADER.replace("x_r", "x_r [ft]") + "\n0,100,0,0,1,0,0,99\n0.2,10")
    result = auvdock("replay", folder, "log.csv")
    assert result.returncode == 0, result.stderr
    for said in ("ABORTED in 1, SUSPECT in 1", "x_r is converted from ft to m", "line 3: left out"):
        assert said in result.stdout


@pytest.mark.parametrize(
    ("header", "finding"),
    [
        (HEADER, "call their column 'time [ms]'"),
        (HEADER, "call it 'theta_r [deg]'"),
    ],
)
def test_a_log_in_units_that_it_hardly_states_does_not_pass(header, finding, pid):
    Path("log.csv").write_text(header + "".join(f"\n{100 * row},10,0,-2.5,1,0,0,99" for row in range(5)))
    result = replay(pid, "log.csv")
    assert not result.passed and finding in "; ".join(result.findings)


def test_replay_overwrites_only_its_own_result(pid):
    mission(pid, np.arange(10) * 0.2)
    before = Path("mission.csv").read_bytes()
    assert replay(pid, "mission.csv").out == replay(pid, "mission.csv").out
    assert_refused(auvdock("replay", PID, "mission.csv", "--out", "mission.csv"), "overwritten")
    assert Path("mission.csv").read_bytes() == before


def test_a_log_past_the_limit_is_refused_unread(pid):
    with Path("huge.csv").open("wb") as file:
        file.truncate(reading.MOST_BYTES + 1)
    with pytest.raises(BadInput, match="limit"):
        replay(pid, "huge.csv")


def test_any_names_and_any_floats_survive_a_round_trip(pid):
    seen = [Signal(name=name) for name in ("=1+1", "a-b", "a_b", 'say "θ", twice', "time", "obs[0]", "Q")]
    changes = {"observations": seen, "commands": [Actuator(name="q"), Actuator(name="Q")], "task": None}
    controller = pid.controller.model_copy(update=changes)
    values = np.random.default_rng(0).integers(2**32, size=(600, 9), dtype=np.uint32).view(np.float32)
    values[np.isnan(values)], values[0, :2] = np.nan, (math.inf, -math.inf)
    write_log("log.csv", controller, np.arange(600) / 3, values[:, :7], values[:, 7:], np.zeros(600))
    log = read_mission(Path("log.csv"), controller, None, None).steps
    np.testing.assert_array_equal(np.float32(log.values), values)
    assert Path("log.csv").read_text(encoding="utf-8").startswith("time,'=1+1,")


def test_a_million_rows_are_replayed_to_the_last(pid):
    rows = (f"{row / 5},10,0,0,1,0,0,{'' if row == 999_999 else 99}\n" for row in range(1_000_000))
    Path("long.csv").write_text(HEADER + "\n" + "".join(rows))
    result = replay(pid, "long.csv")
    assert (result.rows, result.passed, result.statuses["NOT_FINITE"]) == (1_000_000, True, 1)
    last = Path(result.out).read_text().rsplit("\n", 2)[1]
    assert last.startswith("199999.8,") and int(last.split(",")[-1]) & Status.NOT_FINITE
