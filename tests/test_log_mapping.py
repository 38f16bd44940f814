"""The user's own names, units, signs and offsets."""

import math
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from auvdock import BadInput, Signal, load_project, read_log
from auvdock.logs import load_mapping

DEPTH, PITCH = Signal(name="depth", unit="m"), Signal(name="pitch", unit="rad", low=-1.5, high=1.5, angle=True)
HEADING = Signal(name="psi", unit="rad", low=-math.pi, high=math.pi, angle=True)
TRUTH = np.array([[2, 0.1], [2.5, -0.2], [3, 0.3]])


def write(header, values, times=(0, 1, 2), path="log.csv"):
    np.savetxt(path, np.column_stack([times, values]), delimiter=",", header=header, comments="")
    return path


@pytest.mark.parametrize(
    ("header", "factors", "mapping"),
    [
        ("__time,/nav/depth,/nav/pitch", 1, {}),
        ("time,field.depth,field.pitch", 1, {}),
        ("time,/depth.data,ATT.Pitch_deg", (1, 180 / math.pi), {}),
        ("time,Tiefe (ft),Nick", (1 / 0.3048, 1), {"depth": "tiefe", "pitch": "Nick"}),
        ("time,Tiefe (ft),Nick (true)", (1 / 0.3048, 1), {"depth": "Tiefe (ft)", "pitch": "Nick (true)"}),
        ("time,alt,pitch", (-100, -180 / math.pi), {"depth": "-alt [cm]", "pitch": "- [deg]"}),
        ("time,depth [ft],pitch", 1, {"depth": "[m]"}),
        ("time,data[0],data[1]", 1, {"depth": "data[0]", "pitch": "data[1] [rad]"}),
        ("time,pitch,depth", 1, {"depth": "pitch", "pitch": "depth"}),
        ("timestamp,depth,pitch,gps.time", 1, {}),
        ("/nav/time,depth,pitch", 1, {}),
        ("clock,depth,pitch", 1, {"time": "clock"}),
    ],
)
def test_a_signal_is_found_and_converted(header, factors, mapping):
    others = np.zeros((3, header.count(",") - 2))
    log = read_log(write(header, np.hstack([TRUTH * factors, others])), [DEPTH, PITCH], mapping=mapping)
    np.testing.assert_allclose(log.values, TRUTH)
    assert log.times.tolist() == [0, 1, 2] and not log.doubts


def test_the_unit_comes_first_then_the_scale_then_the_offset():
    mapping = {
        "depth": {"column": "height", "unit": "cm", "scale": -1, "offset": 10},
        "pitch": {"column": "servo", "unit": "rad", "scale": 0.001, "offset": -1.5},
        "time": {"column": "ticks", "unit": "ms", "offset": 5},
    }
    log = read_log(
        write("ticks,height,servo [us]", [[800, 1600], [750, 1300], [700, 1800]]), [DEPTH, PITCH], (), mapping
    )
    np.testing.assert_allclose(log.values, TRUTH)
    np.testing.assert_allclose(log.times, [5, 5.001, 5.002])
    assert "depth is converted from cm to m, then multiplied by -1, then offset by 10 m" in log.notes


def test_a_mapping_comes_from_a_project_a_file_and_the_command_line_and_the_last_wins():
    Path("project.toml").write_text('problem = "dc_motor"\n[log]\ndepth = "a"\npitch = "b"\ntheta = "c"')
    Path("small.toml").write_text('pitch = { column = "d", scale = 2 }')
    assert load_project("project.toml").log == load_mapping("project.toml")
    mapping = load_mapping("project.toml", Path("small.toml"), "depth = -e [mm]")
    log = read_log(write("t,d,e", TRUTH[:, ::-1] * (0.5, -1000)), [DEPTH, PITCH], mapping=mapping)
    np.testing.assert_allclose(log.values, TRUTH)
    assert "the mapping's theta went unused" in log.notes[-1]


def test_a_column_that_only_shares_a_name_can_be_disowned_and_a_near_name_is_not_taken():
    rates = [Signal(name=name, unit="rad/s") for name in "prx"]
    path = write("t,depth,p [Pa],RATE.R,/imu.orientation.x", np.ones((3, 4)))
    assert np.isnan(read_log(path, [DEPTH], rates, "p=false").values[:, 1:]).all()


@pytest.mark.parametrize("mapping", [None, "Q_m=q_m"])
def test_the_end_of_a_signals_name_is_not_taken_for_a_unit(mapping):
    signals = [Signal(name="q", unit="rad/s"), Signal(name="Q_m", unit="N m")]
    np.testing.assert_allclose(read_log(write("t,/a.q,/a.q_m", TRUTH), signals, mapping=mapping).values, TRUTH)


def test_a_signal_with_no_unit_is_put_in_si_once_the_mapping_states_one():
    Path("log.csv").write_text("a,b\n1,90 arcdeg")
    signals = [Signal(name="a"), Signal(name="b")]
    assert read_log("log.csv", signals, mapping={"a": "[km]", "b": "[deg]"}).values[0] == pytest.approx([1e3, 1.570796])


def test_a_folder_with_a_file_a_topic_is_one_log_and_a_quaternion_gives_angles():
    Path("dive").mkdir()
    Path("dive/empty.csv").touch()
    quaternions = Rotation.from_euler("ZYX", [(3, pitch, -1) for pitch in TRUTH[:, 1]]).as_quat() * 2
    header = "%time," + ",".join(f"field.orientation.{part}" for part in "xyzw")
    write(header, quaternions, (0.5e9, 1.5e9, 2.5e9), "dive/imu.csv")
    write("%time,field.data", TRUTH[:, 0], (0, 1e9, 2e9), "dive/depth.csv")
    log = read_log(
        "dive", [DEPTH, PITCH, HEADING], mapping={"pitch": "imu.orientation.pitch", "psi": "-orientation.yaw"}
    )
    np.testing.assert_allclose(log.readings("depth"), [[0, 1, 2], TRUTH[:, 0]])
    np.testing.assert_allclose(log.readings("pitch"), [[0.5, 1.5, 2.5], TRUTH[:, 1]])
    np.testing.assert_allclose(log.readings("psi")[1], -3)
    write("t,data", TRUTH[:, 0], (100, 101, 102), "dive/depth.csv")
    with pytest.raises(BadInput, match="share one clock"):
        read_log("dive", [DEPTH, PITCH], mapping={"pitch": "orientation.pitch"})


@pytest.mark.parametrize(
    ("signal", "values", "doubted"),
    [
        (PITCH, np.linspace(-2.5, 0, 50), True),
        (PITCH, [0.1] * 49 + [30], False),
        (HEADING, np.linspace(200, 201, 50), True),
        (HEADING, np.linspace(0, 90, 50), True),
        (HEADING, np.linspace(0, 2 * math.pi, 50), False),
        (HEADING, np.linspace(0, 10, 50), False),
    ],
)
def test_degrees_with_no_unit_are_doubted_and_radians_are_not(signal, values, doubted):
    log = read_log(write("t,Angle", values, np.arange(50) / 5), [signal], mapping={signal.name: "-Angle"})
    assert [f"--map '{signal.name}=-Angle [deg]'" in doubt for doubt in log.doubts] == [True] * doubted


@pytest.mark.parametrize(
    ("header", "mapping", "cause"),
    [
        ("t,z,Nick", None, r"no column for depth, pitch \(.*--map depth=COLUMN\); the log has: t, z, Nick"),
        ("t,depth,Nick", "pitch=Nik", "no column 'Nik', which the mapping gives for pitch; is 'Nick' meant"),
        ("t,depth,A.pitch,B.pitch", None, "pitch could be any of A.pitch, B.pitch; choose one"),
        ("t,depth,pitch", "pich=pitch", "the mapping has 'pich'.*did you mean 'pitch'"),
        ("t,depth,pitch", "pitch=[kg]", "'kg', which cannot be converted to rad"),
        ("t,depth,pitch", {"pitch": {"colum": "a"}}, "log.pitch: unknown key 'colum'"),
        ("t,depth,pitch", {"pitch": 3}, "log.pitch: give a column"),
        ("t,depth,pitch", "columns.toml", "there is no file at columns.toml"),
    ],
)
def test_what_cannot_be_matched_is_refused_with_its_cause(header, mapping, cause):
    with pytest.raises(BadInput, match=cause):
        read_log(write(header, np.ones((3, header.count(",")))), [DEPTH, PITCH], mapping=mapping)
