"""A sensor's errors, in words."""

from collections.abc import Mapping

from auvdock.core.scenario import Span
from auvdock.core.sensor import Sensor


def errors_of(sensor: Sensor) -> str:
    units = {signal.name: signal.unit for signal in sensor.readings}

    def listed(spans: Mapping[str, Span | float]) -> str:
        """Readings that have the same are named together."""
        sharing: dict[str, list[str]] = {}
        for name, span in spans.items():
            sharing.setdefault(f"{_span(span)} {units.get(name, '')}".strip(), []).append(name)
        return ", ".join(
            amount + (f" on {' and '.join(named)}" if len(named) < len(units) else "")
            for amount, named in sharing.items()
        )

    wild, silences = sensor.outliers, sensor.silences
    effects = [
        f"{verb} {listed(spans)}" for verb, spans in (("off by", wild.adds), ("anywhere in", wild.replaces)) if spans
    ]
    parts = [
        sensor.noise and f"noise {listed(sensor.noise)}",
        *(f"noise {100 * share:g}% of {name}" for name, share in sensor.relative_noise.items()),
        sensor.bias and f"bias {listed(sensor.bias)}",
        sensor.scale != (1, 1) and f"scale {_span(sensor.scale)}",
        sensor.lost and f"{100 * sensor.lost:g}% lost",
        wild.chance and f"{100 * wild.chance:g}% wild, {' and '.join(effects)}",
        silences and f"silent for {_span(silences.lasts)} s once in {silences.every:g} s",
        sensor.absent and f"absent in {100 * sensor.absent:g}% of runs",
        *(f"{name} {_span(span)}" for name, span in sensor.constants.items()),
    ]
    return "; ".join(str(part) for part in parts if part) or "none"


def _span(span: Span | float) -> str:
    low, high = span if isinstance(span, tuple) else (span, span)
    return f"{low:.4g}" if low == high else f"±{high:.3g}" if low == -high else f"{low:.4g} to {high:.4g}"
