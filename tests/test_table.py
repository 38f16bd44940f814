"""The packed lookup in C chooses what the table's definition says, on edges and outside the grid too."""

import numpy as np
import pytest

from auvdock import bundle
from auvdock.codegen.table import table_view
from auvdock.core.controller import Controller
from auvdock.core.signal import Actuator, Signal
from auvdock.core.stages import Table
from auvdock.targets.host import HostPilot
from auvdock.targets.reference import ReferencePilot
from support import STRICT


def table_of(choices, count, rng):
    edges = [np.sort(rng.normal(size=cells - 1)).tolist() for cells in choices.shape]
    rows = [(row, -row / 2) for row in range(count)]
    return Table(source="obs", target="cmd", edges=edges, rows=rows, data=choices.astype(np.uint8).tobytes())


def switching_curve(cells):
    x, y = np.ogrid[-1 : 1 : cells * 1j, -1 : 1 : cells * 1j]
    return np.sign(x + y * abs(y)).astype(int) + 1


@pytest.mark.parametrize(
    ("shape", "count"), [((1,), 1), ((9,), 9), ((7, 1, 33), 2), ((5, 4, 3, 6), 3), ((40, 31), 200), ("curve", 3)]
)
def test_c_and_reference_choose_the_cell_above_an_edge_and_the_outer_cell_beyond_the_grid(shape, count):
    rng = np.random.default_rng(count)
    choices = switching_curve(300) if shape == "curve" else rng.integers(count, size=shape)
    table = table_of(choices, count, rng)
    controller = Controller(
        name="lookup",
        kind="cells",
        observations=[Signal(name=f"axis{axis}") for axis in range(choices.ndim)],
        commands=[Actuator(name="a"), Actuator(name="b")],
        stages={"table": table},
    )
    edges = [np.float32(axis) for axis in table.edges]
    awkward = [np.r_[at, np.nextafter(at, np.float32(-9)), np.float32([-3e38, 3e38, 0, -0.0])] for at in edges]
    obs = np.column_stack([rng.choice(values, 20_000) for values in awkward])
    expected = choices[tuple((values[:, None] >= at).sum(axis=1) for values, at in zip(obs.T, edges, strict=True))]

    sources = bundle.save(controller, "lookup").sources()
    for pilot in (HostPilot(controller, sources, ["-O2", *STRICT]), ReferencePilot(controller)):
        pilot.reset(np.zeros((len(obs), 2)))
        assert np.array_equal(pilot.step(obs)[0], np.column_stack([expected, -expected / 2]))


def test_a_fine_table_with_smooth_regions_takes_far_less_than_two_bits_a_cell():
    rng = np.random.default_rng(0)
    assert table_view(table_of(switching_curve(501), 3, rng)).cell_bytes < 501**2 / 4 / 5
    assert table_view(table_of(rng.integers(3, size=(64, 64)), 3, rng)).cell_bytes == 64**2 / 4
