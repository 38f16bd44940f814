"""What is assumed of the sensors, in words."""

from collections.abc import Iterable, Mapping

from auvdock.core.rounding import significant
from auvdock.core.scenario import Scenario, Span
from auvdock.core.sensor import Sensor
from auvdock.core.signal import Signal
from auvdock.core.task import Task
from auvdock.report.words import grouped, some, span


def errors_of(sensor: Sensor) -> str:
    units = _units(sensor.readings)

    def listed(spans: Mapping[str, Span | float]) -> str:
        return ", ".join(
            amount + (f" on {' and '.join(named)}" if len(named) < len(units) else "")
            for amount, named in _amounts(spans, units).items()
        )

    wild, silences = sensor.outliers, sensor.silences
    effects = [
        f"{verb} {listed(spans)}" for verb, spans in (("off by", wild.adds), ("anywhere in", wild.replaces)) if spans
    ]
    parts = [
        sensor.noise and f"noise {listed(sensor.noise)}",
        *(f"noise {100 * share:g}% of {name}" for name, share in sensor.relative_noise.items()),
        sensor.bias and f"bias {listed(sensor.bias)}",
        sensor.scale != (1, 1) and f"scale {span(sensor.scale)}",
        sensor.lost and f"{100 * sensor.lost:g}% lost",
        wild.chance and f"{100 * wild.chance:g}% wild, {' and '.join(effects)}",
        silences and f"silent for {span(silences.lasts)} s once in {silences.every:g} s",
        sensor.absent and f"absent in {100 * sensor.absent:g}% of runs",
        *(f"{name} {span(ends)}" for name, ends in sensor.constants.items()),
    ]
    return "; ".join(str(part) for part in parts if part) or "none"


def in_brief(sensor: Sensor) -> str:
    units, chances = _units(sensor.readings), {"lost": sensor.lost, "wild": sensor.outliers.chance}
    sigmas = {name: significant(sigma, 2) for name, sigma in sensor.noise.items()}
    noise = [*_amounts(sigmas, units), *(f"{100 * share:g}%" for share in sensor.relative_noise.values())]
    parts = [
        sensor.rate and f"every {1 / sensor.rate:.3g} s",
        any(sensor.latency) and f"{span(sensor.latency)} s late",
        noise and f"noise {' and '.join(noise)}",
        sensor.bias and f"bias {' and '.join(_amounts(sensor.bias, units))}",
        *(f"{100 * chance:g}% {what}" for what, chance in chances.items() if chance),
        sensor.silences and f"silences of {span(sensor.silences.lasts)} s",
        sensor.absent and f"absent in {100 * sensor.absent:g}% of runs",
    ]
    return ", ".join(str(part) for part in parts if part) or "exact"


def of_observations(task: Task, scenario: Scenario) -> str:
    """What a scenario does to the readings, and what it does not."""
    units = _units(task.readings)

    def listed(spans: Mapping[str, Span | float], unit: str | None = None) -> str:
        amounts = _amounts(spans, dict.fromkeys(spans, unit) if unit else units)
        return ", ".join(amount + some(named) * bool(unit) for amount, named in amounts.items())

    errors = {
        "noise": listed(scenario.noise),
        "bias": listed(scenario.bias),
        "latency": listed(scenario.latency, "s"),
        "dropouts": f"in {100 * scenario.dropout:g}% of periods" * bool(scenario.dropout),
    }
    parts = [f"{what} {amount}" for what, amount in errors.items() if amount]
    if task.sensors:
        return "; ".join(parts)
    read = f"all {len(units)} observations read directly, every {task.period:g} s"
    absent = [what for what, amount in errors.items() if not amount]
    slower = [f"but sampled at {listed(scenario.rate, 'Hz')}"] * bool(scenario.rate)
    return "; ".join([read, *slower, *parts, *[f"no {', no '.join(absent)}"] * bool(absent)])


def _units(signals: Iterable[Signal]) -> dict[str, str]:
    return {signal.name: signal.unit for signal in signals}


def _amounts(spans: Mapping[str, Span | float], units: Mapping[str, str]) -> dict[str, list[str]]:
    """Readings that have the same are named together."""
    given = {name: ends for name, ends in spans.items() if ends not in (0, (0, 0))}
    return grouped({name: f"{span(ends)} {units.get(name, '')}".strip() for name, ends in given.items()})
