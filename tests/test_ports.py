"""A state's port is one more function of the C, and every pilot can call it."""

import subprocess

import numpy as np
import pytest

from auvdock import BadInput, EmulatedPilot, Port, State, save
from auvdock.assess.isolated import IsolatedPilot
from auvdock.core.guard import Status
from auvdock.simulation.loop import Simulator
from auvdock.targets.reference import ReferencePilot
from shuttle import pilot_of
from support import STRICT

NAN = np.nan
PILOTS = {
    "host": lambda bundle: bundle.pilot(),
    "reference": lambda bundle: ReferencePilot(bundle.controller),
    "isolated": lambda bundle: IsolatedPilot(bundle.controller, bundle.sources()),
    "on_the_target": lambda bundle: EmulatedPilot(bundle.controller, bundle.sources(), "cortex-m4f"),
}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return save(pilot_of(), tmp_path_factory.mktemp("shuttle"))


@pytest.mark.parametrize("where", PILOTS)
def test_a_pilot_reads_ports_and_gives_orders(bundle, where):
    pilot = PILOTS[where](bundle)
    pilot.reset(np.zeros((3, 1)))
    _, status = pilot.step(np.array([[NAN, NAN], [-0.5, 0.25], [-0.75, np.inf]]))
    assert status.tolist() == [0, 0, Status.NOT_FINITE]
    assert pilot.read("mode").tolist() == [0, 1, 1]
    np.testing.assert_allclose(pilot.read("estimate"), [[0, 0], [-0.5, 0.25], [-0.75, 0]], atol=1e-6)
    np.testing.assert_allclose(pilot.read("uncertainty", np.array([2, 0])), [[0.01], [0.001]], atol=1e-6)

    pilot.order("wave_off", np.array([2]))
    assert pilot.read("mode").tolist() == [0, 1, 1]
    pilot.step(np.full((3, 2), NAN))
    assert pilot.read("mode").tolist() == [0, 1, 2]
    with pytest.raises(BadInput, match="unknown port 'wave_off'"):
        pilot.read("wave_off")
    with pytest.raises(BadInput, match="unknown order 'mode'"):
        pilot.order("mode")


def test_firmware_uses_the_ports_by_their_names(bundle, tmp_path):
    (tmp_path / "main.c").write_text("""#include "shuttle.h"
int main(void) {
    shuttle_state state;
    float obs[SHUTTLE_N_OBS] = {-0.5f, 0.25f}, cmd[SHUTTLE_N_CMD] = {0.0f}, estimate[SHUTTLE_N_ESTIMATE];
    shuttle_reset(&state, cmd);
    shuttle_step(&state, obs, cmd);
    shuttle_estimate(&state, estimate);
    const int approaching = shuttle_mode(&state) == SHUTTLE_MODE_APPROACH && estimate[SHUTTLE_ESTIMATE_SPEED] == 0.25f;
    shuttle_wave_off(&state);
    shuttle_step(&state, obs, cmd);
    return shuttle_selftest() || !approaching || shuttle_mode(&state) != SHUTTLE_MODE_GO_ROUND;
}
""")
    subprocess.run(["gcc", *STRICT, f"-I{bundle.folder}", "main.c", bundle.folder / "shuttle.c"], check=True)
    subprocess.run(["./a.out"], check=True)
    header = bundle.sources()["shuttle.h"]
    assert "gauge: fix\n *     measured every 0.5 s, and not late" in header and "speed [m/s]" in header


def test_a_recorded_flight_has_the_ports(bundle):
    flights = Simulator(bundle.task).fly(bundle.pilot(), "far", range(8), record=True)
    history = flights.history
    assert list(history.ports) == ["estimate", "uncertainty", "mode"]
    assert (np.isfinite(history.ports["mode"]) == np.isfinite(history.status)).all()
    assert np.nanmedian(np.abs(history.ports["estimate"] - history.truth)) < 0.02


def renamed(**ports):
    controller = pilot_of()
    monitor = controller.stages["monitor"]
    state = {at: state.but(port=state.port.but(**ports.get(at, {}))) for at, state in monitor.state.items()}
    return controller.but(stages=controller.stages | {"monitor": monitor.but(state=state)})


@pytest.mark.parametrize(
    ("ports", "message"),
    [
        ({"belief": {"name": "step"}}, "shuttle_step already"),
        ({"belief": {"name": "mode"}}, "shuttle_mode already"),
        ({"belief": {"name": "obs"}}, "SHUTTLE_N_OBS a second time"),
        ({"phase": {"name": "signal", "choices": {"found": "", "lost": ""}}}, "SHUTTLE_SIGNAL_LOST a second time"),
        ({"belief": {"kind": "order", "signals": ()}}, "for 1 values, but its state has 2"),
        ({"phase": {"choices": {}}}, "must have choices"),
    ],
)
def test_a_port_that_clashes_or_does_not_fit_is_refused(ports, message):
    with pytest.raises(BadInput, match=message):
        save(renamed(**ports), "bundle")


def test_values_are_named_after_their_state_by_default():
    state = State(entries=("x", "y"), rows=("old", "new"), next="next", port=Port(name="poses"))
    assert [signal.name for signal in state.signals] == ["old x", "old y", "new x", "new y"]
