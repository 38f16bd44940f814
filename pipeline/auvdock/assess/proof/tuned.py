"""The code that only a tuned build compiles is not analysed. It is held to the bits of the code that is."""

from auvdock.assess.isolated import Program
from auvdock.assess.verify.cases import Cases, made_cases
from auvdock.assess.verify.twins import Twins
from auvdock.bundle import Bundle
from auvdock.codegen.portable import PORTABLE_FLAG
from auvdock.core.record import Record
from auvdock.core.stages import Network
from auvdock.targets.probe_inputs import candidate_runs
from auvdock.targets.toolchain import EXACT

_PROVED = ("-O0", "-ffp-contract=off", PORTABLE_FLAG)
_WIDEST = (*EXACT, "-march=native")  # which only a network's code tells from EXACT


class TunedPaths(Record):
    lines: tuple[tuple[int, int], ...]  # the first and last of each stretch of the .c that was not analysed
    builds: tuple[str, ...]  # the flags of those that were compared with the proved one
    steps: int
    different: int

    def __str__(self) -> str:
        lines = ", ".join(f"{first}-{last}" for first, last in self.lines)
        return (
            f"Lines {lines} are compiled only without {PORTABLE_FLAG}, and are tested, not proved: built here with "
            f"{' and with '.join(self.builds)}, {self.different:,} of {self.steps:,} steps differ in any bit."
        )


def compare_builds(bundle: Bundle, lines: list[tuple[int, int]]) -> TunedPaths:
    controller, program = bundle.controller, Program.of(bundle)
    has_network = any(isinstance(stage, Network) for stage in controller.all_stages.values())
    builds = [EXACT, _WIDEST] if has_network else [EXACT]
    inputs = [Cases("typical", *candidate_runs(controller)), *made_cases(controller)]
    steps = different = 0
    with program.pilot(_PROVED) as proved:
        for flags in builds:
            with program.pilot(flags) as tuned:
                twins = Twins(tuned, proved)
                for cases in inputs:
                    twins.play_some(cases)
            steps, different = steps + twins.steps, different + twins.different
    return TunedPaths(lines=_joined(lines), builds=tuple(map(" ".join, builds)), steps=steps, different=different)


def _joined(stretches: list[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """With no more than a directive between them."""
    joined = stretches[:1]
    for first, last in stretches[1:]:
        if first <= joined[-1][1] + 3:
            joined[-1] = (joined[-1][0], last)
        else:
            joined.append((first, last))
    return tuple(joined)
