from typing import TYPE_CHECKING

from auvdock.cli.heartbeat import heartbeat
from auvdock.cli.options import AsJson, BundleFolder
from auvdock.core.errors import CheckFailed

if TYPE_CHECKING:
    from auvdock.assess.proof import Proof

_UPGRADE = ". This C is an earlier auvdock's: `auvdock generate` writes C that can be proved"


@heartbeat("proving")
def command(bundle: BundleFolder, as_json: AsJson = False) -> None:
    """Prove a bundle's C free of run-time errors, and its commands within limits, for every sequence of inputs."""
    from auvdock.assess.proof import prove

    result = prove(bundle)
    if as_json:
        print(result.model_dump_json(indent=1))
    else:
        _show(result)
    if not result.passed:
        raise CheckFailed(f"{result.controller} is not proved; {result.failures[0]}{_UPGRADE * result.outdated}")


def _show(result: "Proof") -> None:
    for alarm in result.alarms:
        print(f"ALARM  {alarm}")
    if result.properties:
        endings = (function.removeprefix(f"{result.controller}_") for function in result.functions)
        print(f"For every sequence of calls of {', '.join(endings)}, with any values:")
        print(*(f"  {sentence}" for sentence in result.properties), sep="\n")
        print("It is assumed that:", *(f"  {sentence}" for sentence in result.assumptions), sep="\n")
        print("Not proved: slew limits, that each call returns and how soon, and that the law is a good one.")
        print(result.tuned or "Every build compiles only the code that was proved.")
    verdict = "proved" if result.passed else "NOT proved"
    print(f"{result.controller} ({result.fingerprint}) is {verdict} by {result.analyser}")
