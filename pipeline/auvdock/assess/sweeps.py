"""How much of one disturbance a controller stands, while the rest of a scenario stays as it is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from auvdock.assess.campaign import campaign
from auvdock.assess.isolated import Program
from auvdock.assess.statistics import Share
from auvdock.bundle import Bundle
from auvdock.core.progress import Progress
from auvdock.core.record import Record
from auvdock.core.scenario import Polar, Scenario, Span
from auvdock.core.task import Task

THRESHOLD = 0.99
_FACTORS = (0, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16)
_DELAYS = (0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 16)
_NOISE_OF_RANGE = 0.001  # the unit of noise, for a task whose scenarios have none


class Level(Record):
    level: float
    amount: str  # the level in physical units
    soft: Share


class Sweep(Record):
    """The levels rise until the share of soft docks falls below `threshold`, or the ladder ends."""

    stress: str
    unit: str
    threshold: float  # 99%, or what the task requires if that is less
    levels: tuple[Level, ...]
    stands: Level | None  # the last level before the fall; absent if the share is low even with none of this stress

    def __str__(self) -> str:
        if self.stands is None:
            return f"below {self.threshold:.0%} even without it"
        if not self.stands.level:
            return "none"
        return ("at least " if self.stands == self.levels[-1] else "") + self.stands.amount


@dataclass(frozen=True)
class _Stress:
    name: str
    unit: str
    ladder: tuple[float, ...]
    apply: Callable[[Scenario, float], Scenario]
    describe: Callable[[float], str]


def judged_scenario(task: Task) -> str:
    """The hardest that has a requirement, if any has."""
    return next((name for name in reversed(task.scenarios) if name in task.required), task.hardest)


def threshold_of(task: Task) -> float:
    return min([THRESHOLD, *task.required.values()])


def sweeps(bundle: Bundle, scenario: Scenario, seeds: range) -> Iterator[Sweep]:
    """One sweep for each of the task's stresses, then noise and delay. Every level flies the same seeds."""
    task, program, progress = bundle.task, Program.of(bundle), Progress()
    threshold = threshold_of(task)
    offsets = (_offsets(task, name, parameters) for name, parameters in task.stresses.items())
    for stress in (*filter(None, offsets), _sensor_noise() if task.sensors else _noise(task), _delay(task)):
        levels: list[Level] = []
        for level in stress.ladder:
            soft = campaign(program, task, stress.apply(scenario, level), seeds).soft
            levels.append(Level(level=level, amount=stress.describe(level), soft=soft))
            progress.say(f"{bundle.controller.name}: {soft} soft with {stress.name} at {level:g} {stress.unit}")
            if soft.value < threshold:
                break
        stands = next((level for level in reversed(levels) if level.soft.value >= threshold), None)
        yield Sweep(stress=stress.name, unit=stress.unit, threshold=threshold, levels=tuple(levels), stands=stands)


def _offsets(task: Task, name: str, parameters: tuple[str, ...]) -> _Stress | None:
    """Multiples of the offsets, and of the vectors drawn by length and direction, in the hardest scenario with any."""
    units = {parameter.name: parameter.unit for parameter in task.plant.parameters}

    def scaled(scenario: Scenario, factor: float) -> tuple[dict[str, Span], dict[str, Polar]]:
        def times(span: Span) -> Span:
            return factor * span[0] + 0.0, factor * span[1] + 0.0

        vectors = {key: polar for key, polar in scenario.polar.items() if set(polar.of) & set(parameters)}
        offsets = {key: times(span) for key, span in scenario.offset.items() if key in parameters}
        return offsets, {key: polar.but(length=times(polar.length)) for key, polar in vectors.items()}

    source = _hardest_with(task, lambda scenario: scaled(scenario, 1) != scaled(scenario, 0))
    if source is None:
        return None

    def apply(base: Scenario, factor: float) -> Scenario:
        offsets, vectors = scaled(task.scenarios[source], factor)
        return base.but(offset=base.offset | offsets, polar=base.polar | vectors)

    def describe(factor: float) -> str:
        offsets, vectors = scaled(task.scenarios[source], factor)
        spans = [(key, polar.length, units.get(polar.of[0], "")) for key, polar in vectors.items()]
        spans += [(key, span, units[key]) for key, span in offsets.items()]
        return ", ".join(f"{key} {_span(*span)} {unit}".strip() for key, span, unit in spans)

    return _Stress(name, f"times that of {source}", _FACTORS, apply, describe)


def _sensor_noise() -> _Stress:
    """The filter still expects the noise that the sensors were defined with."""

    def apply(base: Scenario, factor: float) -> Scenario:
        return base.but(sensor_noise=factor, exact_sensors=False)

    return _Stress("noise", "times the sensors' own", _FACTORS, apply, lambda at: f"{at:g} times the sensors' own")


def _noise(task: Task) -> _Stress:
    source = _hardest_with(task, lambda scenario: any(scenario.noise.values()))
    of_range = {signal.name: _NOISE_OF_RANGE * (signal.high - signal.low) for signal in task.observations}
    sigmas = task.scenarios[source].noise if source else of_range
    units = {signal.name: signal.unit for signal in task.observations}

    def scaled(factor: float) -> dict[str, float]:
        return {name: factor * sigma for name, sigma in sigmas.items()}

    def describe(factor: float) -> str:
        sizes = (f"{sigma:.3g} {units[name]}".strip() for name, sigma in scaled(factor).items())
        return "sigma " + ", ".join(dict.fromkeys(sizes))

    unit = f"times that of {source}" if source else f"times {_NOISE_OF_RANGE:.1%} of each range"
    return _Stress("noise", unit, _FACTORS, lambda base, factor: base.but(noise=scaled(factor)), describe)


def _delay(task: Task) -> _Stress:
    return _Stress(
        "delay", "periods", _DELAYS, lambda base, at: base.but(delay=at), lambda at: f"{at * task.period:g} s"
    )


def _hardest_with(task: Task, has: Callable[[Scenario], bool]) -> str | None:
    return next((name for name, scenario in reversed(task.scenarios.items()) if has(scenario)), None)


def _span(low: float, high: float) -> str:
    return f"{low:.3g}" if low == high else f"{low:.3g} to {high:.3g}"
