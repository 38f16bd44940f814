from typing import TYPE_CHECKING

from auvdock.cli.heartbeat import heartbeat
from auvdock.cli.options import AsJson, BundleFolder, RunOn
from auvdock.cli.output import print_table
from auvdock.core.errors import CheckFailed

if TYPE_CHECKING:
    from auvdock.assess.verify import Verification


@heartbeat("verifying")
def command(bundle: BundleFolder, target: RunOn = "host", as_json: AsJson = False) -> None:
    """Compile a bundle's C, run it, and check it against the Python reference."""
    from auvdock.assess.verify import verify

    result = verify(bundle, target)
    if as_json:
        print(result.model_dump_json(indent=1))
    else:
        _show(result)
    if not result.passed:
        raise CheckFailed(f"{result.controller} fails verification; {result.failures[0]}")


def _show(result: "Verification") -> None:
    if result.comparisons:
        print_table(
            ["identical inputs", "steps", "largest error", "tolerance", "flips at near-ties", "wrong"],
            (
                [
                    at.inputs,
                    f"{at.steps:,}",
                    *(
                        (at.deviations[0], f"{at.deviations[0].tolerance:.2g}")
                        if at.deviations
                        else ("limits only", "")
                    ),
                    f"{at.flips:,}",
                    f"{at.wrong:,}",
                ]
                for at in result.comparisons
            ),
        )
        print()
    for loop in result.closed_loops:
        print(f"closed loop on {loop.scenario}")
        print(f"  C on the C plant:  {_counted(loop.c_outcomes)}")
        print(f"  Python on CasADi:  {_counted(loop.reference_outcomes)}")
        print(f"  first divergence:  {loop.first_divergence or 'none'}\n")
    if result.comparisons:
        print(f"branches reached: {'; '.join(map(str, result.branches)) or 'not counted, which takes gcc and gcov'}\n")
    for check in result.checks:
        print(f"{'pass' if check.passed else 'FAIL'}  {check.name}: {check.finding}")
    print(f"{result.controller} ({result.fingerprint}) is {'' if result.passed else 'NOT '}verified on {result.target}")


def _counted(outcomes: dict[str, int]) -> str:
    return ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
