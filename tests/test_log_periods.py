"""Logs of any rates give a controller, at each step, what it would have had."""

import csv
from pathlib import Path

import numpy as np
import pytest

from auvdock import BadInput, evaluate, load, replay, save
from auvdock.logs.mission import read_mission
from cart import controller, damped
from shuttle import MODES, pilot_of
from support import GENERATED, auvdock

CART, SHUTTLE = controller(damped), pilot_of()  # both have a period of 0.1 s


def messages(**series):
    """Writes each reading on a row of its own, from the times and the values of each signal."""
    rows = [{"time": 1.7e9 + t, name: value} for name, pair in series.items() for t, value in zip(*pair, strict=True)]
    with Path("log.csv").open("w") as file:
        writer = csv.DictWriter(file, ["time", *series])
        writer.writeheader()
        writer.writerows(sorted(rows, key=lambda row: row["time"]))
    return Path("log.csv")


def steps(path, of=CART, period=0.1):
    return read_mission(path, of, period, None).steps


def test_a_faster_log_is_sampled_and_a_slower_signal_is_held_until_it_is_overdue():
    fast, slow = np.arange(300) * 0.01, np.array([0, 0.3, 0.6, 0.9, 2.5, 2.8])
    found = steps(messages(position=(fast, fast), speed=(slow, slow)))
    np.testing.assert_allclose(found["position"], np.arange(30) / 10)
    held = [0] * 3 + [0.3] * 3 + [0.6] * 3 + [0.9] * 9
    np.testing.assert_array_equal(found["speed"][:18], held)
    np.testing.assert_array_equal(found["speed"][19:], [np.nan] * 6 + [2.5] * 3 + [2.8] * 2)


def test_jitter_moves_no_reading_into_another_period():
    count, jitter = np.arange(200), np.random.default_rng(0).uniform(-0.01, 0.01, (2, 200))
    jitter[:, 0] = 0
    found = steps(messages(position=(count / 10 + jitter[0], count), speed=(count / 10 + 0.02 + jitter[1], -count)))
    np.testing.assert_array_equal(found.values[:, :2], np.column_stack([count, -count]))


def test_a_rare_message_between_the_periods_is_not_a_period():
    count = np.arange(200)
    found = steps(messages(position=(count / 10, count), speed=([0, 5.05, 10.05, 15.05], [1, 2, 3, 4])))
    assert found["position"].tolist() == count.tolist() and np.isfinite(found["speed"]).all()


def test_a_policy_with_no_period_steps_at_the_rate_of_its_messages():
    count = np.arange(5)
    found = steps(messages(position=(count, count), speed=(count + 0.5, -count)), period=None)
    np.testing.assert_array_equal(found.values[:, :2], np.column_stack([count, -count]))


def test_logged_commands_say_when_the_controller_stepped_even_by_a_drifting_clock():
    fast, stepped = np.arange(3000) * 0.01, 0.04505 + np.arange(290) * 0.1013
    position = np.sin(fast) / 4 - 0.6
    force = -2 * position[np.searchsorted(fast, stepped) - 1]
    path = messages(position=(fast, position), speed=(fast, 0 * fast), force=(stepped, force))
    np.testing.assert_allclose(-2 * steps(path)["position"], force)
    result = replay(save(CART, "cart"), path)
    assert result.passed and result.resampled and result.differences[0].compared == 290


def test_a_clock_that_jumps_or_goes_back_is_named():
    fast = np.append(np.arange(50) * 0.01, 1e8)
    with pytest.raises(BadInput, match="does its clock jump"):
        steps(messages(position=(fast, fast), speed=(fast, fast)))
    Path("log.csv").write_text("t,position,speed\n" + "".join(f"{row % 30 / 100},0,0\n" for row in range(60)))
    assert steps(Path("log.csv")).doubts == ["time goes back in 1 of the rows, first on line 32"]


def test_the_command_takes_a_mapping_from_a_file_and_from_options():
    bundle = load(GENERATED / "auv/pid")
    (path,) = evaluate(bundle, "rough", 1, logs="logs").logs
    log = np.repeat(np.loadtxt(path, delimiter=",", skiprows=1), 4, axis=0)
    log[:, 0], log[:, 3] = np.arange(len(log)) * 50, -np.degrees(log[:, 3])
    header = "ticks,Range,z_r,Pitch,x_dot,z_dot,theta_dot [rad/s],n [rad/s],Q_m,delta_s [rad],status"
    np.savetxt("own.csv", log, delimiter=",", header=header, comments="")
    Path("own.toml").write_text('time = "ticks [ms]"\nx_r = "Range"')
    result = auvdock("replay", bundle.folder, "own.csv", "--map", "own.toml", "--map", "theta_r=-Pitch [deg]")
    assert result.returncode == 0, result.stderr
    assert f"replayed {len(log) // 4} periods" in result.stdout and "at 20 Hz" in result.stdout


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shuttle")
    bundle = save(SHUTTLE, folder / "bundle")
    return bundle, np.genfromtxt(evaluate(bundle, runs=1, logs=folder).logs[0], delimiter=",", names=True)


@pytest.mark.parametrize("form", ["messages", "messages and commands", "held", "empty rows left out"])
def test_each_reading_of_a_sensor_is_delivered_once_in_its_period(form, flown):
    run = flown[1]
    readings = np.column_stack([run["fix"], run["odometer"]])
    there = np.isfinite(readings)
    assert 0 < there[:, 0].mean() < 0.3 and not there.any(axis=1).all() and there[[0, -1]].any(axis=1).all()
    if form.startswith("messages"):
        late = {"fix": 0.03, "odometer": 0.01} | ({"force": 0.05} if "commands" in form else {})
        rows = {name: np.isfinite(run[name]) for name in late}
        messages(**{name: (run["time"][rows[name]] + late[name], run[name][rows[name]]) for name in late})
    else:
        table = np.column_stack([run["time"], readings])
        if form == "held":
            table[:, 1] = table[np.maximum.accumulate(np.arange(len(table)) * there[:, 0]), 1]
        kept = table if form == "held" else table[there.any(axis=1)]
        np.savetxt("log.csv", kept, delimiter=",", header="time,fix,odometer", comments="")
    np.testing.assert_array_equal(steps(Path("log.csv"), SHUTTLE).values[:, :2], readings)


def test_the_result_has_the_mode_and_the_estimate(flown):
    rows = ["time,fix,odometer", "0,,0", "0.1,-3,0", "0.2,,1", "0.3,,"]
    Path("log.csv").write_text("\n".join(rows))
    result = replay(flown[0], "log.csv")
    written = list(csv.DictReader(Path(result.out).read_text().splitlines()))
    assert [row["mode"] for row in written] == ["wait", "approach", "approach", "approach"]
    assert [float(row["estimate_position"]) for row in written] == pytest.approx([0, -3, -2.9, -2.8])
    assert float(written[3]["uncertainty_position"]) == pytest.approx(0.012)
    assert result.passed and not result.statuses and result.modes == dict(zip(MODES, (1, 3), strict=False))
