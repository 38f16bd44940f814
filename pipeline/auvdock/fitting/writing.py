"""The fitted project: the user's own file with its comments, in which the fit's numbers are set and explained."""

import os
from collections.abc import Mapping, MutableMapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit

from auvdock.core.errors import BadInput
from auvdock.core.scenario import Scenario
from auvdock.core.tables import merged
from auvdock.fitting.result import Estimate, Fit
from auvdock.fitting.scenario import rounded
from auvdock.fitting.source import MARK, Source
from auvdock.project import Project
from auvdock.project.file import project_of
from auvdock.project.soundness import require_sound

_HEADING = "# Fitted by auvdock"


def fitted_project(source: Source, fit: Fit, scenario: Mapping[str, Any], out: Path) -> tuple[Project, str]:
    """The project, which is checked as any other is, and the text of its file."""
    document = tomlkit.parse(_without_heading(tomlkit.dumps(source.document)))
    stated = source.as_stated if source.describes_a_vehicle else {}
    given = stated.pop("vehicle", {})
    _lay_over(document, stated)
    found = {one.name: one for one in fit.estimates if one.log is None and one.name != "delay"}
    table = "vehicle" if source.describes_a_vehicle else "parameters"
    for name in given | found:
        place = name.split(".", 1) if name.startswith("lags.") else name.split(".") if "." in name else [table, name]
        if name in found:
            _put(document, place, rounded(found[name].value), _remark(found[name]))
        elif name not in document.get(table, {}):
            _put(document, place, rounded(given[name], 8), "not fitted")
    _lay_over(document, {"scenarios": {fit.scenario: scenario}}, MARK)
    simulator = source.table.get("simulator", {}).get("object", "")
    if source.path and ".py" in simulator and not Path(simulator).is_absolute():
        _put(document, ["simulator", "object"], os.path.relpath(source.path.parent / simulator, out.parent))
    heading = f"{_HEADING} to {fit.seconds:.0f} s of {', '.join(ascii(Path(log).name) for log in fit.logs)}."
    text = f"{heading} Beside each value is its 95% interval.\n{tomlkit.dumps(document)}"
    table_of_text = tomlkit.loads(text).unwrap()
    try:
        if source.path:
            return require_sound(project_of(table_of_text, out)), text
        return require_sound(_changed(source.project, table_of_text, scenario)), text
    except BadInput as error:
        raise BadInput(f"the model that suits the log best cannot be used: {error}") from None


def _changed(project: Project, table: Mapping[str, Any], changes: Mapping[str, Any]) -> Project:
    task = project.problem.task
    scenario = Scenario.parse(merged(task.scenario(task.hardest).model_dump(), changes))
    plant = task.plant.with_values(table.get("parameters", {}), table.get("lags", {}))
    task = task.but(plant=plant, scenarios=task.scenarios | {task.hardest: scenario})
    return replace(project, problem=replace(project.problem, task=task))


def _remark(estimate: Estimate) -> str:
    (low, high), doubt = estimate.interval, "" if estimate.determined else "; NOT DETERMINED"
    words = f"{low:.4g} to {high:.4g} {estimate.unit}".rstrip() + doubt + f"; {estimate.meaning}".rstrip("; ")
    return "".join(letter if letter.isprintable() else " " for letter in words)


def _lay_over(document: Any, changes: Mapping[str, Any], comment: str = "", place: tuple[str, ...] = ()) -> None:
    for key, value in changes.items():
        if isinstance(value, Mapping):
            _lay_over(document, value, comment, (*place, key))
        else:
            _put(document, [*place, key], value, comment)


def _put(document: Any, place: list[str], value: Any, comment: str = "") -> None:
    table: MutableMapping[str, Any] = document
    for key in place[:-1]:
        if key not in table or isinstance(table[key], tomlkit.items.InlineTable):  # which cannot hold a comment
            held = dict(table.pop(key, {}))
            table[key] = held
        table = table[key]
    if comment or table.get(place[-1]) != value:
        table[place[-1]] = tomlkit.item(value).comment(comment) if comment else value


def _without_heading(text: str) -> str:
    return text.partition("\n")[2] if text.startswith(_HEADING) else text
