"""From an underwater vehicle's equations to verified C for its onboard computer."""

from importlib import import_module
from typing import Any

# Each name is imported when it is first used, so that a command pays only for what it needs.
_HOMES = {
    "core.errors": ["BadInput", "CheckFailed"],
    "core.signal": ["Actuator", "Parameter", "Signal"],
    "core.plant": ["Plant"],
    "core.scenario": ["Scenario"],
    "core.task": ["Goal", "Limit", "Task"],
    "core.budget": ["Budget"],
    "core.problem": ["Problem"],
    "core.loops": ["Loop", "PidLoops"],
    "core.schedule": ["Schedule"],
    "design.minimum_time": ["minimum_time"],
    "bundle": ["Bundle", "generate", "load"],
    "assess.verify": ["verify"],
    "assess.evaluate": ["evaluate"],
    "assess.cost": ["cost"],
    "assess.replay": ["replay"],
    "workflows.training": ["train"],
    "workflows.importing": ["import_onnx", "import_sb3", "import_torch"],
    "workflows.running": ["run"],
    "workflows.seeds": ["train_seeds"],
    "workflows.reproduction": ["reproduce"],
    "project": ["Project", "init", "load_project"],
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
