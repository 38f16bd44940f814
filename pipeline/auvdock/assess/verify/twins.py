"""The C on a target beside the C on the host."""

from auvdock.assess.verify.cases import Cases
from auvdock.assess.verify.steps import Steps
from auvdock.core.record import Array
from auvdock.targets.ports import Ported

_STEPS = 256  # of each set of inputs, about, since these processors are slow


class Twins:
    """Flies by the first pilot, and counts the steps in which the second does not give the same bits."""

    def __init__(self, first: Ported, second: Ported) -> None:
        self._pilots, self.steps, self.different = (first, second), 0, 0

    def reset(self, cmd: Array) -> None:
        for pilot in self._pilots:
            pilot.reset(cmd)

    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]:
        (cmd, status), (other_cmd, other_status) = (pilot.step(obs, runs) for pilot in self._pilots)
        self.steps += len(obs)
        self.different += int(((cmd.view("u4") != other_cmd.view("u4")).any(axis=1) | (status != other_status)).sum())
        return cmd, status

    def play_some(self, inputs: Cases | Steps) -> None:
        if isinstance(inputs, Steps):
            some = inputs.part(slice(None, None, max(1, len(inputs) // _STEPS)))
            first, second = map(some.answers_of, self._pilots)
            self.steps += len(some)
            self.different += int((~first.same_bits(second)).sum())
            return
        steps = min(len(inputs.obs), _STEPS)
        stride = (steps * len(inputs.handover) // _STEPS) | 1  # odd, or it would miss half the corners
        self.reset(inputs.handover[::stride])
        for obs in inputs.obs[:steps, ::stride]:
            self.step(obs)
