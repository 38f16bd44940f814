"""Logs as people save them give the clean file's numbers, or a message that names the cause."""

import math
from pathlib import Path

import numpy as np
import pytest

from auvdock import BadInput, load
from auvdock.core.signal import Signal
from auvdock.logs import read_log
from auvdock.logs.units import conversion
from support import GENERATED

PID = load(GENERATED / "auv/pid").controller
HEADER = "time,x_r,z_r,theta_r,x_dot,z_dot,theta_dot,n"
ROWS = ["0,10.5,-0.25,0.01,1.5,0,0.1,120", "0.2,10.25,-0.5,0.02,1.5,0,0.2,121", "0.4,10,-0.75,0.03,1.5,0,0.3,122"]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
VALUES = np.loadtxt(ROWS, delimiter=",")
DEGREES = 180 / math.pi
OTHER_UNITS = ["ms", "ft", "cm", "°", "knots", "m/s", "deg/s", "rpm"]
IN_OTHER_UNITS = VALUES * [1000, 1 / 0.3048, 100, DEGREES, 3600 / 1852, 1, DEGREES, 30 / math.pi]
IN_DEGREES = VALUES * [1, 1, 1, DEGREES, 1, 1, DEGREES, 1]


def read(text, controller=PID, mapping=None):
    Path("log.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_log("log.csv", controller.observations, controller.commands, mapping)


def table(*lines, values, units=("",) * 8):
    return "\n".join([*lines, *(",".join(map("{}{}".format, row, units)) for row in values)])


def labelled(form):
    return table(",".join(map(form.format, HEADER.split(","), OTHER_UNITS)), values=IN_OTHER_UNITS)


def with_times(header, *times):
    rows = (time + row[row.index(",") :] for time, row in zip(times, ROWS, strict=True))
    return "\n".join([HEADER.replace("time", header), *rows])


def with_notes(*notes, form="{row},{note}"):
    pairs = zip([HEADER, *ROWS], ["note", *notes], strict=True)
    return "".join(form.format(row=row, note=note) + "\n" for row, note in pairs)


FORMS = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "numpy": "# " + CLEAN.replace(",", "  "),
    "spaces, with units": labelled("{} [{}]").replace(",", " "),
    "padded and quoted": "\n".join(", ".join(f'"{cell} "' for cell in row.split(",")) for row in [HEADER, *ROWS]),
    "title, comments and empty rows": f"Dive 7, n = 3\n\n{HEADER}\n,,,,,,,\n# start\n" + "\n\n".join(ROWS),
    "titles that hold units": f"Day,,,,,,,\nVehicle,A,,,,,,\nunit,ft\nDive 7,to 30 ft,at 12 °C,,,,,\n{CLEAN}",
    "other spellings": CLEAN.replace(HEADER, "Time (s),X_R [M],z r [metres],θ_r,xDot,Z-dot,θ dot (rads/sec),N"),
    "other order and columns": "\n".join(",".join([*row.split(",")[::-1], "note", ""]) for row in [HEADER, *ROWS]),
    **{code: labelled("{} [{}]").encode(code) for code in ("utf-16", "utf-16-le", "utf-16-be", "cp1252")},
    "a note in another code page": with_notes("", "潜水", "").encode("shift-jis"),
    "units in brackets": labelled("{} ({})"),
    "units as endings": labelled("{}_{}").replace("/", "_"),
    "units below": table(HEADER, ",".join(OTHER_UNITS), values=IN_OTHER_UNITS),
    "units above": table("Dive 7", ",".join(OTHER_UNITS), HEADER, values=IN_OTHER_UNITS),
    "units in a comment": table(HEADER, "# units: " + ",".join(OTHER_UNITS), values=IN_OTHER_UNITS),
    "units in cells": table(HEADER, values=IN_OTHER_UNITS, units=[f" {unit}" for unit in OTHER_UNITS]),
    "units that differ by cell": CLEAN.replace("10.5", "10.5m").replace("10.25", "1025cm").replace(",10,", ",1e4 mm,"),
    "units in descriptions": table(
        HEADER, "Clock,Ahead,Below,Pitch in degrees,Speed,Sink,Pitch rate (deg/s),Propeller", values=IN_DEGREES
    ),
    "units in names and a row": table(
        HEADER.replace("theta_r", "theta_r [deg]"), "s,m,m,,m/s,m/s,°/s,-", values=IN_DEGREES
    ),
    "degrees for one angle": table(HEADER.replace("a_r", "a_r [deg]"), values=VALUES * [1, 1, 1, DEGREES, 1, 1, 1, 1]),
    "degrees that go for a rate too": table(HEADER.replace("theta_r", "theta_r [deg]"), values=IN_DEGREES),
    **{name: with_times(name, "0", "200", "400") for name in ("t [ms]", "time_ms", "time_boot_ms", "Elapsed (msec)")},
    **{name: with_times(name, "0", "2e5", "4e5") for name in ("t [μs]", "t [µs]", "TimeUS")},
    **{name: with_times(name, *(f"1700000000{at}00000000" for at in (0, 2, 4))) for name in ("%time", "%TIME")},
    "an epoch": with_times("timestamp (seconds since 01/01/1970)", "1e9", "1000000000.2", "1000000000.4"),
    "timestamps": with_times("timestamp", *(f"2030-01-31T23:59:59.{tenths}Z" for tenths in (0, 2, 4))),
    "time of day": with_times("time", "09:00:59.8", "09:01:00", "09:01:00.2"),
    "midnight": with_times("time", "1/2/2030 11:59:59.8 PM", "1/3/2030 12:00:00 AM", "1/3/2030 12:00:00.2 AM"),
    "minutes and seconds": with_times("time [mm:ss]", "00:00.0", "00:00.2", "00:00.4"),
    "minutes past the hour": with_times("time", "59:59.8", "00:00.0", "00:00.2"),
    "a stray quote": with_notes('"fin jam', "", ""),
    "two stray quotes": with_notes('"fin jam', '"again', ""),
    "a stray quote at the start": with_notes("", '"fin jam', "", form="{note},{row}"),
    "a note of several lines": with_notes('"fin jam,\n\nfreed"', '5" off', ""),
    "such a note at the start": with_notes('"fin jam,\nfreed"', "", "", form="{note},{row}"),
    "labels with a hash": with_notes("#1", "", "# 3", form="{note},{row}"),
    "cut off": CLEAN + "0.6,9.75,-",
    "cut off by a loss of power": CLEAN + "0.6,9.7" + "\0" * 500,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_log_is_read_as_people_save_it(form):
    log = read(FORMS[form])
    np.testing.assert_allclose(log.values[:, :7], VALUES[:, 1:], rtol=1e-11)
    np.testing.assert_allclose(log.times - log.times[0], VALUES[:, 0], atol=1e-6)
    assert not log.doubts


@pytest.mark.parametrize(
    ("text", "lines", "note"),
    [
        (CLEAN + "0.6,9.7", [2, 3, 4], "line 5: left out"),
        (CLEAN.replace("0.2,10.25", "#0.2,10.25"), [2, 4], "line 3: left out as a comment"),
        (CLEAN.replace("time", "count").replace(ROWS[1], ",,,,,,,"), [2, 4], "line 3: left out as empty"),
        (with_notes('"fin\njam"', '"stray', "") + "End of log", [2, 4, 5], "line 6: left out"),
        (FORMS["degrees for one angle"], [2, 3, 4], "theta_dot states no unit and is read in rad/s"),
        (FORMS["degrees that go for a rate too"], [2, 3, 4], "theta_dot is read in deg/s"),
    ],
)
def test_what_is_left_out_or_assumed_is_named(text, lines, note):
    log = read(text)
    assert log.lines.tolist() == lines
    assert note in "; ".join(log.notes)


def test_a_stray_quote_far_from_the_end_swallows_nothing():
    notes = {300: '"fin jam', 350: '"two\nlines"', 2000: '"again'}
    rows = (f"{at},{at},0,0,1,0,0,99,{notes.get(at, '')}" for at in range(9000))
    assert read("\n".join([HEADER + ",note", *rows]))["x_r"].tolist() == list(range(9000))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("stamp,/nav/depth\n0,1", "no column for x_r, z_r.*the log has: stamp, /nav/depth"),
        (HEADER, "no rows"),
        (CLEAN.replace("x_dot", "x_dto"), "no column for x_dot .*; is 'x_dto' meant"),
        (CLEAN.replace("x_r", "x_r_in"), "no column for x_r"),
        (CLEAN.replace("theta_r", "theta_r [m]"), "theta_r is logged in 'm', which cannot be converted to rad"),
        (CLEAN.replace(",n", ",n [Hz]"), "n is logged in 'Hz'"),
        (CLEAN.replace("x_r", "x_r [m^9^9^9^9]"), "cannot be converted"),
        (table(HEADER.replace("x_r", "x_r [m]"), ",ft,,,,,,", values=VALUES), "x_r is said to be in m and in ft"),
        (CLEAN.replace("0.02", "1.1°"), "line 2 has no unit for theta_r, and other lines have °"),
        (CLEAN.replace("10.25", "10.25 kg"), "on line 3, x_r is logged in 'kg'"),
        (FORMS["degrees for one angle"].replace(",0.3,", ",3,"), r"call it 'theta_dot \[deg/s\]' or"),
        ("Dive 7, angles in degrees\n" + CLEAN, "line 1 speaks of degrees, and theta_r states no unit"),
        (CLEAN.replace("time", "n"), "columns 1 and 8 could both be 'n'"),
        (CLEAN.replace("10.25", "ten"), "line 3 has 'ten' for x_r"),
        (CLEAN.replace("10.25", "10.25ish"), "line 3 has '10.25ish' for x_r"),
        (CLEAN.replace("\n0.2,", "\n#DIV/0!,"), "line 3 has '#DIV/0!' for time"),
        (CLEAN.replace("\n0.2,", "\n,"), "line 3 has '' for a time"),
        (CLEAN.replace("10.25", "10,25"), "line 3 has 9 cells"),
        (CLEAN.replace(",0.2,121", ""), "line 3 has 6 cells"),
        (CLEAN.replace(",", ";").replace("121", "1,210"), "'1,210' on line 3 mix points and commas"),
    ],
)
def test_a_log_that_cannot_be_trusted_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("spellings", "wanted", "one_is"),
    [
        ("N-m,Nm,N·m,N.m,N*m,NM,newton metres", "N m", 1),
        ("mNm,mN m", "N m", 0.001),
        ("m/s²,m/s2,m s-2,m s⁻²,M/S^2,m/s**2", "m/s^2", 1),
        ("rev/s,rps,RPS", "rad/s", 2 * math.pi),
        ("dps,Deg/sec,º/s,degrees per second", "rad/s", math.pi / 180),
        ("mV", "Volts", 0.001),
        ("°C,degC", "K", 274.15),
        ("PWM", "pwm", 1),
    ],
)
def test_units_are_understood_however_they_are_spelt(spellings, wanted, one_is):
    for stated in spellings.split(","):
        by = conversion(stated, wanted)
        assert by and by.scale + by.offset == pytest.approx(one_is), stated


def test_a_signal_with_no_unit_takes_si_units_and_refuses_others():
    policy = PID.model_copy(update={"observations": [Signal(name="a"), Signal(name="b")], "task": None})
    assert read("a [m/s],b (raw)\n1,2", policy).values[:, :2].tolist() == [[1, 2]]
    with pytest.raises(BadInput, match="b is logged in 'deg', and the bundle gives it no unit"):
        read("a,b [deg]\n1,2", policy)


def test_a_shaft_with_no_unit_is_doubted_as_rpm_and_never_taken_for_degrees():
    values = IN_DEGREES * [1, 1, 1, 1, 1, 1, 1, 30 / math.pi]
    log = read(table(HEADER.replace("theta_r", "theta_r [deg]"), values=values))
    assert log["n"] == pytest.approx(values[:, -1])
    assert ["call it 'n [rpm]'" in doubt for doubt in log.doubts] == [True]
