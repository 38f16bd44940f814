"""What makes verification quick must not change what it sees."""

import numpy as np

from auvdock.assess.verify.cases import Cases
from auvdock.assess.verify.hot_formulas import compiled
from auvdock.assess.verify.recorder import Recorder
from auvdock.core.formula import ARITY, Formula
from cart import controller, damped


def test_a_compiled_formula_has_the_bits_of_casadis_own_evaluation():
    inputs = [f"input x {at}" for at in range(3)]
    nodes = (*inputs, "const 0.1", *(" ".join([op, *"012"[:arity]]) for op, arity in ARITY.items()))
    formula = Formula(inputs={"x": 3, "unread": 0}, nodes=nodes, outputs={"y": tuple(range(3, len(nodes)))})
    values = [0.0, -0.0, 1, -1, 0.3, -2.5, 1e-310, 1e300, np.inf, -np.inf, np.nan]
    given = {"x": np.stack(np.meshgrid(*[values] * 3), axis=-1).reshape(-1, 3)}
    given["unread"] = given["x"][:, :0]
    np.testing.assert_array_equal(compiled(formula)(given)["y"], formula.evaluate(given)["y"])


class Counting:
    """A pilot whose memory counts its steps. It has a status in one of them, and an unsafe command in another."""

    orders, calls = (), 0

    def reset(self, cmd):
        self.resume(np.zeros((len(cmd), 1)))

    def resume(self, memory):
        self.counts = memory.copy()

    def memory(self, runs=None):
        return self.counts[slice(None) if runs is None else runs].copy()

    def step(self, obs, runs):
        self.calls += 1
        counts = np.empty((len(runs), 1))
        for at, run in enumerate(runs):
            counts[at] = self.counts[run]
            self.counts[run] += 1
        return np.where(counts == 7777, np.nan, 0.0), (counts[:, 0] == 3333).astype(int)


def test_a_long_outage_takes_few_calls_and_its_rare_steps_are_kept():
    pilot, silence = Counting(), np.full((10_000, 2, 2), np.nan, np.float32)
    recorder = Recorder(pilot, controller(damped), share=1 / 250)
    recorder.play(Cases("outage", np.zeros((2, 1)), silence))
    kept = recorder.steps("").memory[:, 0].tolist()
    assert (kept.count(3333), kept.count(7777), pilot.counts.tolist()) == (2, 2, [[10_000], [10_000]])
    assert 60 < len(kept) < 120 and pilot.calls < 1000
