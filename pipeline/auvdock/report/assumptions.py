"""What a verdict rests on, in a few lines: the model and its spread, the current, the sensors and the actuators."""

import math
from collections.abc import Mapping

from auvdock.assess.review.envelope import current_axes, drawn_range
from auvdock.core.record import Record
from auvdock.core.scenario import Fault, Scenario
from auvdock.core.signal import Parameter, names
from auvdock.core.task import Task
from auvdock.problems.marine.terms import is_added_mass
from auvdock.problems.provenance import Provenance
from auvdock.project import Project
from auvdock.project.fit_summary import FitSummary
from auvdock.report.sensors import in_brief, of_observations
from auvdock.report.words import grouped, some, span
from auvdock.simulation.actuators import lags


class Coefficient(Parameter):
    origin: str
    drawn: tuple[float, float]  # the range of the scenario
    interval: tuple[float, float] | None = None  # 95%, if it was fitted


class Assumptions(Record):
    scenario: str
    lines: dict[str, str]  # by topic
    coefficients: tuple[Coefficient, ...]  # the parameters that are not zero


def assumptions(project: Project, name: str) -> Assumptions:
    task, scenario = project.problem.task, project.problem.task.scenario(name)
    provenance = next(iter(project.problem.hints_of(Provenance)), Provenance())
    coefficients = [_coefficient(at, scenario, provenance, project.fit) for at in task.plant.parameters if at.value]
    lines = {
        "Coefficients": _origins(coefficients),
        "Their spread": _spread(task, scenario, coefficients),
        "Tested against": _log(project.fit),
        "Current": _current(task, scenario),
        "Sensors": _sensors(task, scenario),
        "Faults": _faults({key: task.scenarios[key] for key in (name, *task.required)}),
        "Actuators": _actuators(task, scenario),
        "Not modelled": provenance.omitted,
    }
    return Assumptions(
        scenario=name, lines={key: text for key, text in lines.items() if text}, coefficients=tuple(coefficients)
    )


def _coefficient(at: Parameter, scenario: Scenario, provenance: Provenance, fit: FitSummary | None) -> Coefficient:
    origin, interval = "held as given to the fit" if fit else provenance.origin(at), None
    if fitted := next((each for each in (fit.estimates if fit else ()) if each.name == at.name), None):
        origin = "fitted" if fitted.determined else "fitted but not determined by the log"
        origin, interval = (origin, fitted.interval) if fitted.value == at.value else ("typed since the fit", None)
    return Coefficient(**dict(at), origin=origin, drawn=drawn_range(at, scenario), interval=interval)


def _origins(coefficients: list[Coefficient]) -> str:
    by_origin = grouped({at.name: at.origin for at in coefficients})
    if len(by_origin) == 1:
        return f"all {len(coefficients)} {next(iter(by_origin))}"
    return "; ".join(f"{len(listed)} {origin}{some(listed)}" for origin, listed in by_origin.items())


def _spread(task: Task, scenario: Scenario, coefficients: list[Coefficient]) -> str:
    varied = [at for at in coefficients if at.drawn[0] != at.value or at.drawn[1] != at.value]
    widths = [max(abs(end / at.value - 1) for end in at.drawn) for at in varied if at.name not in scenario.offset]
    exact = [at.name for at in coefficients if at not in varied]
    parts = []
    if widths:
        sizes = " to ".join(dict.fromkeys(f"±{100 * extreme(widths):.0f}%" for extreme in (min, max)))
        parts.append(f"{len(widths)} drawn within {sizes}")
    currents = names(current_axes(task))
    offset = [at for at in task.plant.parameters if at.name in scenario.offset and at.name not in currents]
    ranges = [f"{at.name} {span(drawn_range(at, scenario))} {at.unit}".rstrip() for at in offset]
    parts += ranges if len(ranges) <= 3 else [f"{len(ranges)} more drawn from ranges of their own"]
    if exact:
        added_mass = any(map(is_added_mass, exact))
        parts.append(f"{len(exact)} taken as exact" + (", added masses among them" if added_mass else some(exact)))
    return "; ".join(parts)


def _log(fit: FitSummary | None) -> str:
    if not fit:
        return "no log"
    logs = f"{fit.seconds:,.0f} s of {', '.join(fit.logs) if len(fit.logs) <= 2 else f'{len(fit.logs)} logs'}"
    worst = max(fit.readings, key=lambda at: at.unpredicted or 0, default=None)
    if not worst or worst.unpredicted is None:
        return logs
    return f"{logs}; {worst.unpredicted:.0%} of the motion is unpredicted at worst, in {worst.name}"


def _current(task: Task, scenario: Scenario) -> str:
    if not (axes := current_axes(task)):
        return ""
    ranges = ((at.name, drawn_range(at, scenario)) for at in axes)
    parts = [f"{name} {span(ends)} {axes[0].unit}".rstrip() for name, ends in ranges if any(ends)]
    for polar in (each for each in scenario.polar.values() if set(each.of) <= set(names(axes))):
        first, last = polar.direction
        way = "from any side" if last - first >= math.tau else f"towards {span(polar.direction)} rad"
        parts.insert(0, f"{span(polar.length)} {axes[0].unit} {way}")
    return "; ".join(parts) or "none"


def _sensors(task: Task, scenario: Scenario) -> str:
    if not task.sensors:
        return of_observations(task, scenario)
    own = (
        f"{name}: {in_brief(at.without_errors() if scenario.exact_sensors else at)}"
        for name, at in task.sensors.items()
    )
    more = [f"All with {scenario.sensor_noise:g} times that noise"] * (scenario.sensor_noise != 1)
    more += [f"Besides, {of_observations(task, scenario)}"] * bool(scenario.noise or scenario.bias or scenario.dropout)
    return "\n".join([*own, *more])


def _faults(scenarios: Mapping[str, Scenario]) -> str:
    def words(fault: Fault) -> str:
        return f"{fault.kind} of {' and '.join(fault.observations) or 'all readings'}"

    struck = {name: scenario.faults.values() for name, scenario in scenarios.items() if scenario.faults}
    return "; ".join(f"on {name}, {', '.join(map(words, faults))}" for name, faults in struck.items())


def _actuators(task: Task, scenario: Scenario) -> str:
    def shared(what: str, amounts: dict[str, str]) -> str:
        listed = grouped(amounts).items()
        everywhere = len(task.commands)
        parts = [amount + f" on {', '.join(named)}" * (len(named) < everywhere) for amount, named in listed]
        return f"{what} {' and '.join(parts)}" if parts else f"no {what}"

    lagging = {at.name: f"{lag:.3g} s" for at, lag in zip(task.commands, lags(task, scenario), strict=True) if lag}
    slewing = {at.name: f"{at.slew:.3g} {at.unit}/s" for at in task.commands if at.slew < math.inf}
    late = f"commands act {scenario.delay * task.period:g} s late" if scenario.delay else "commands act at once"
    return f"{late}; {shared('lag', lagging)}; {shared('slew limit', slewing)}"
