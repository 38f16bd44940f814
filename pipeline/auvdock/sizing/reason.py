"""Why a controller has its size, in words."""

from collections.abc import Sequence

from auvdock.core.controller import Controller
from auvdock.sizing.onboard import Onboard
from auvdock.sizing.record import Trial


def reason(controller: Controller, onboard: Onboard, chosen: Trial, floor: Trial, tried: Sequence[Trial]) -> str:
    name, larger = controller.name, next((trial for trial in tried if trial.broken), None)
    if chosen.broken:
        sentences = [f"With {chosen.size}, {name} breaks the budget: {'; '.join(chosen.broken)}."]
    elif larger:
        sentences = [f"{name} has {chosen.size} to fit the budget: with {larger.size}, {'; '.join(larger.broken)}."]
    else:
        sentences = [f"With {'its usual ' * bool(tried)}{chosen.size}, {name} fits the budget."]
    sentences.append(f"On {onboard.targets[0]} it takes {chosen.figures}; with no control law, {floor.figures}.")
    if compared := controller.origin.get("distillation"):
        sentences.append(
            f"Of {compared['runs']:,} validation runs, {compared['soft']:.2%} were soft,"
            f" and {compared['teacher_soft']:.2%} with the network that it was distilled from."
        )
    if onboard.missing:
        sentences.append(f"The host had to stand in for the onboard computer: {onboard.missing}.")
    return " ".join(sentences)
