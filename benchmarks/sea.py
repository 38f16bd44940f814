"""Prints how the checked-in controllers of auv_sea fare, on seeds that nothing was tuned on. About three minutes."""

import sys
from pathlib import Path

import auvdock
from auvdock.assess.campaign import campaign
from auvdock.assess.evaluation import Evaluation
from auvdock.assess.isolated import Program

GENERATED = Path(__file__).parents[1] / "generated"
FIRST_SEED = 20_000_000
RUNS = {"sea": 100_000, "blackout": 20_000, "no camera": 10_000, "no dvl": 5_000}


def scenario(task, name):
    if name in task.scenarios:
        return task.scenario(name)
    silence = auvdock.Fault.parse({"kind": "dropout", "observations": name.split()[1], "at": 0, "lasts": task.timeout})
    return task.scenario("sea").but(faults={"silence": silence})


def row(kind, name, runs):
    bundle = auvdock.load(GENERATED / "auv_sea" / kind)
    program, seeds = Program.of(bundle), range(FIRST_SEED, FIRST_SEED + runs)
    tally = campaign(program, bundle.task, scenario(bundle.task, name), seeds, thorough=True)
    result = Evaluation.of(bundle, name, FIRST_SEED, tally, None)
    failures = ", ".join(f"{failure.count} {failure.cause}" for failure in result.failures) or "none"
    times = f"{result.time.median:.1f} | {result.time.p99:.0f}"
    shares = f"{result.tries.first_pass.value:.1%} | {result.navigation.least_within.within:.1%}"
    arrivals = f"{result.arrivals.early.count} | {result.arrivals.missed.count}"
    return f"| `{kind}` | {name} | {runs:,} | {result.soft.value:.3%} | {failures} | {times} | {shares} | {arrivals} |"


if __name__ == "__main__":
    print("| | Scenario | Runs | Entered | The rest | Median | 99% | First pass | Within 3σ | Early | Missed |")
    for kind in sys.argv[1:] or ["pid", "apg"]:
        for name, runs in RUNS.items():
            print(row(kind, name, runs), flush=True)
