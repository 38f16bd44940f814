"""ROS bags and ArduPilot's logs, which the tests write themselves."""

import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from pymavlink.dialects.v20 import ardupilotmega
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from auvdock import BadInput, Signal, read_log, replay, save
from auvdock.targets.reference import ReferencePilot
from shuttle import pilot_of

SIGNALS = [Signal(name="depth", unit="m"), Signal(name="pitch", unit="rad")]
DEPTHS, PITCHES, EPOCH = [2.0, 2.5, 3.0], [0.125, -0.25, 0.5, 0.25, 0, -0.5], 1_700_000_000


class Bag:
    def __init__(self, form):
        self.ros1, self.form, self.messages = form == "ros1", form, []
        self.store = get_typestore(Stores.ROS1_NOETIC if self.ros1 else Stores.ROS2_HUMBLE)
        self.store.register(get_types_from_msg("float32 depth\nstring note", "sub/msg/Gauge"))

    def make(self, kind, *fields):
        return self.store.types[kind.replace("/", "/msg/")](*fields)

    def header(self, seconds):
        stamp = self.make("builtin_interfaces/Time", EPOCH + int(seconds), round(seconds % 1 * 1e9))
        return self.make("std_msgs/Header", *[0] * self.ros1, stamp, "")

    def joints(self, seconds, values):
        numbers = np.array(list(values.values()), float), np.empty(0), np.empty(0)
        return self.make("sensor_msgs/JointState", self.header(seconds), list(values), *numbers)

    def write(self):
        path, plugin = Path("dive.bag" if self.ros1 else "dive"), rosbag2.StoragePlugin.__members__.get(self.form)
        serialise = self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr
        with rosbag1.Writer(path) if self.ros1 else rosbag2.Writer(path, version=9, storage_plugin=plugin) as writer:
            kinds = {topic: message.__msgtype__ for _, topic, message in self.messages}
            topics = {topic: writer.add_connection(topic, kind, typestore=self.store) for topic, kind in kinds.items()}
            for seconds, topic, message in sorted(self.messages, key=lambda entry: entry[0]):
                writer.write(topics[topic], EPOCH * 10**9 + round(seconds * 1e9), serialise(message, kinds[topic]))
        return path


def dive(form):
    bag = Bag(form)
    bag.messages += [(at, "/gauge", bag.make("sub/Gauge", depth, "")) for at, depth in enumerate(DEPTHS)]
    for at, pitch in enumerate(PITCHES):
        turn = bag.make("geometry_msgs/Quaternion", *Rotation.from_euler("ZYX", [2, -pitch, 0.3]).as_quat().tolist())
        bag.messages.append(
            (at / 2 + 0.25, "/imu", bag.make("geometry_msgs/QuaternionStamped", bag.header(at / 2), turn))
        )
    return bag.write()


@pytest.mark.parametrize("form", ["ros1", "SQLITE3", "MCAP"])
def test_a_bag_gives_each_topic_at_its_own_times(form):
    path = dive(form)
    for given in (path, *path.glob("dive*")):
        log = read_log(given, SIGNALS, mapping="pitch=-/imu.quaternion.pitch")
        np.testing.assert_allclose(log.readings("depth"), [EPOCH + np.arange(3), DEPTHS], rtol=0)
        np.testing.assert_allclose(log.readings("pitch"), [EPOCH + np.arange(6) / 2 + 0.25, PITCHES], 0, 1e-9)
    assert read_log(path, SIGNALS[1:]).times[0] == EPOCH  # one topic has one clock, so its stamps are used
    with pytest.raises(BadInput, match=r"/gauge has no 'header\.stamp'"):
        read_log(path, SIGNALS, mapping="time=header.stamp")
    with pytest.raises(BadInput, match=r"the log has: /gauge\.depth, /imu\.header"):
        read_log(path, [Signal(name="altitude")])


def test_an_array_is_read_by_its_labels_or_by_position():
    bag = Bag("MCAP")
    layout = bag.make("std_msgs/MultiArrayLayout", [bag.make("std_msgs/MultiArrayDimension", "pitch, depth", 2, 2)], 0)
    for topic, its in (("/named", layout), ("/bare", bag.make("std_msgs/MultiArrayLayout", [], 0))):
        bag.messages.append((0, topic, bag.make("std_msgs/Float32MultiArray", its, np.float32([0.5, 2]))))
    path = bag.write()
    for mapping in (None, {"depth": "/bare.data[1]", "pitch": "data[0]"}):
        assert read_log(path, SIGNALS, mapping=mapping).values.tolist() == [[2, 0.5]]


def test_a_bag_of_the_nodes_steps_replays_with_its_resets_and_its_wave_off():
    controller, bag = pilot_of(), Bag("MCAP")
    reference = ReferencePilot(controller)
    for step in range(24):
        seconds, obs = step / 10 + 7 * (step >= 12), [np.nan if step % 3 else step / 100 - 2, 0.2]
        calls = {"reset": step % 12 == 0, "handover_force": 0.5, "wave_off": step == 6}
        if calls["reset"]:
            reference.reset(np.array([[0.5]]))
        if calls["wave_off"]:
            reference.order("wave_off")
        values = {"fix": obs[0], "odometer": obs[1], "force": reference.step(np.float32([obs]))[0][0, 0]}
        bag.messages.append((seconds + 0.04 * (step % 2), "/auv/steps", bag.joints(seconds, values | calls)))
        bag.messages.append((seconds, "/joint_states", bag.joints(seconds, dict.fromkeys(values, 0))))
    result = replay(save(controller, "shuttle"), bag.write())
    assert result.passed and result.differences[0].compared == 24 and result.modes["go_round"] > 0
    assert result.out == "dive.replay.csv"


def telemetry():
    link, packets = ardupilotmega.MAVLink(None, 1, 1), []
    for at, pitch in enumerate(PITCHES):
        sent = [link.attitude_encode(at * 500, 0, pitch, 0, 0, 0, 0), link.named_value_float_encode(0, b"Lights", 9)]
        if at % 2 == 0:
            sent.append(link.global_position_int_encode(at * 500, 0, 0, 0, round(-1000 * DEPTHS[at // 2]), 0, 0, 0, 0))
        packets += [struct.pack(">Q", EPOCH * 10**6 + at * 500_000) + message.pack(link) for message in sent]
    Path("dive.tlog").write_bytes(b"".join(packets))
    return "dive.tlog", "depth=-GLOBAL_POSITION_INT.relative_alt"


def dataflash():
    forms = {
        128: ("FMT", "BBnNZ", "BB4s16s64s", "Type,Length,Name,Format,Columns"),
        1: ("UNIT", "QbZ", "Qb64s", "TimeUS,Id,Label"),
        2: ("FMTU", "QBNN", "QB16s16s", "TimeUS,FmtType,UnitIds,MultIds"),
        3: ("ATT", "Qf", "Qf", "TimeUS,Pitch"),
        4: ("BARO", "QBf", "QBf", "TimeUS,I,Alt"),
    }
    rows = [
        (128, kind, 3 + struct.calcsize(f"<{packing}"), name.encode(), form.encode(), columns.encode())
        for kind, (name, form, packing, columns) in forms.items()
    ]
    rows += [(1, 0, ord("d"), b"deg"), (1, 0, ord("m"), b"m"), (2, 0, 3, b"-d", b"--"), (2, 0, 4, b"-#m", b"---")]
    for at, pitch in enumerate(PITCHES):
        rows.append((3, at * 500_000, np.degrees(pitch)))
        rows += [(4, at * 500_000, gauge, -gauge * DEPTHS[at // 2]) for gauge in (0, 1) if at % 2 == 0]
    Path("1.BIN").write_bytes(b"".join(b"\xa3\x95" + struct.pack(f"<B{forms[row[0]][2]}", *row) for row in rows))
    return "1.BIN", "depth=-BARO[1].Alt"


@pytest.mark.parametrize("written", [telemetry, dataflash])
def test_an_ardupilot_log_is_read_in_its_own_units(written):
    path, mapping = written()
    log = read_log(path, SIGNALS, mapping=mapping)
    for name, values, interval in (("depth", DEPTHS, 1), ("pitch", PITCHES, 0.5)):
        times, read = log.readings(name)
        np.testing.assert_allclose([times - log.times[0], read], [np.arange(len(values)) * interval, values], 0, 1e-6)


@pytest.mark.parametrize("name", ["a.bag", "a.mcap", "a.db3", "a.tlog", "a.BIN"])
@pytest.mark.parametrize("content", [b"", b"time,depth\n0,1\n" * 20], ids=["empty", "text"])
def test_a_file_that_is_not_what_it_is_called_is_refused(name, content, capsys):
    Path(name).write_bytes(content)
    with pytest.raises(BadInput, match=rf"{name}: (\w+ cannot read it|it has no message)"):
        read_log(name, SIGNALS)
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "library", "extra"), [("a.bag", "rosbags", "ros"), ("a.tlog", "pymavlink", "ardupilot")]
)
def test_a_missing_library_is_named_with_its_extra(name, library, extra, monkeypatch):
    for module in [module for module in sys.modules if module.startswith(library)]:
        monkeypatch.setitem(sys.modules, module, None)
    Path(name).touch()
    with pytest.raises(BadInput, match=rf"needs {library}; .*auvdock\[{extra}\]"):
        read_log(name, SIGNALS)
