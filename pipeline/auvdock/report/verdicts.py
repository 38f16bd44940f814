"""What the runs of one scenario hold against a controller, or show for it, in words."""

import math
from collections.abc import Iterator

from auvdock.assess.evaluation import Evaluation
from auvdock.assess.statistics import Share


def objections_from(evaluation: Evaluation) -> Iterator[str]:
    """A false arrival counts in any scenario, required or not: the vehicle stops, and reports a dock, in open water."""
    soft, name, false = evaluation.soft, evaluation.where, evaluation.arrivals.false
    if not evaluation.meets_requirement:
        asked = f"the {'project' if evaluation.simulator else 'task'} asks for {100 * (evaluation.required or 0):g}%"
        if evaluation.verdict == "undecided":
            yield f"{soft} soft on {name}, but {soft.runs:,} runs show only {lower_bound(soft)}, and {asked}"
        else:
            yield f"{soft if soft.interval else 'not'} soft on {name}, and {asked}"
    if false.count:
        seed = evaluation.arrivals.false_seeds[0]
        yield f"a false arrival in {false.count:,} of {false.runs:,} runs of {name}, first with seed {seed}"


def lower_bound(soft: Share) -> str:
    """Of the share of soft docks. It is rounded down, so that it never seems to meet what it does not."""
    if soft.interval is None:
        return "-"
    places = max(2, len(str(soft.runs - 1)) - 2)
    return f"{math.floor(soft.interval[0] * 10 ** (places + 2)) / 10**places:.{places}f}%"


def evidence(evaluation: Evaluation) -> str:
    soft, name = evaluation.soft, evaluation.where
    if soft.interval is None:
        found = f"Its one run of {name} is {'' if soft.count else 'not '}soft"
    else:
        found = f"It is {soft} soft in {soft.runs:,} runs of {name}, with a lower bound of {lower_bound(soft)}"
    asked = f"{100 * evaluation.required:g}% is required" if evaluation.required else "nothing is required there"
    return f"{found}; {asked}."


def next_step(method: str, evaluation: Evaluation, quick: bool) -> str:
    """For a run in which this controller came nearest, and still docked too seldom."""
    commonest = sorted(evaluation.failures, key=lambda failure: -failure.count)[:2]
    causes = " and ".join(f"{failure.cause} ({failure.count:,})" for failure in commonest)
    first = "run without --quick, which designs for longer. If that falls short too, " * quick
    return (
        f"{method} came nearest on {evaluation.where}{f'; its commonest failures are {causes}' * bool(causes)}. Next,"
        f" {first}ask less of the plant where you can: more room (for a vehicle, a farther dock), narrower starts or"
        " milder conditions. Or state the share that you accept, under [required]."
    )
