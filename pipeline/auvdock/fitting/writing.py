"""The fitted project: the user's own file with its comments, in which the fit's numbers are set and explained."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from auvdock.core.errors import blaming
from auvdock.core.rounding import significant
from auvdock.core.scenario import Scenario
from auvdock.core.signal import names
from auvdock.core.tables import merged
from auvdock.fitting.editing import Editor
from auvdock.fitting.model import DELAY
from auvdock.fitting.result import Estimate, Fit
from auvdock.fitting.source import MARK, Source
from auvdock.fitting.summary import FIGURES, summary_text
from auvdock.project import Project
from auvdock.project.file import project_of
from auvdock.project.fit_summary import FitSummary
from auvdock.project.soundness import require_sound

_HEADING = "# Fitted by auvdock"


def fitted_project(
    source: Source, fit: Fit, scenario: Mapping[str, Any], out: Path, picture: bytes | None
) -> tuple[Project, str]:
    """The project, which is checked as any other is, and the text of its file."""
    editor = Editor(_without_heading(source.document.as_string()))
    stated = source.as_stated if source.describes_a_vehicle else {}
    given = stated.pop("vehicle", {})
    editor.lay_over(stated)
    found = {one.name: one for one in fit.estimates if one.log is None and one.name != DELAY}
    table, parameters = "vehicle" if given else "parameters", names(source.project.problem.task.plant.parameters)
    for name in given | found:
        place = name.split(".") if "." in name and name not in parameters else [table, name]  # a lag's name is its key
        if name in found:
            editor.put(place, significant(found[name].value, FIGURES), _remark(found[name]))
        elif name not in source.table.get(table, {}):
            editor.put(place, significant(given[name], 8), "not fitted")
    editor.lay_over({"scenarios": {fit.scenario: scenario}}, MARK)
    simulator = source.project.simulator
    if simulator and simulator.is_in_a_file and source.path and not os.path.isabs(source.table["simulator"]["object"]):
        editor.put(["simulator", "object"], os.path.relpath(simulator.object, out.parent))
    heading = f"{_HEADING} to {fit.seconds:.0f} s of {', '.join(ascii(Path(log).name) for log in fit.logs)}."
    text = f"{heading} Beside each value is its 95% interval.\n{editor.text.rstrip()}\n\n"
    text += summary_text(fit, picture)
    table_of_text = tomllib.loads(text)
    with blaming("the model that suits the log best cannot be used"):
        if source.path:
            return require_sound(project_of(table_of_text, out)), text
        summary = FitSummary.parse(table_of_text["fit"]).within(out.parent)
        return require_sound(replace(_changed(source.project, table_of_text, scenario), fit=summary)), text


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


def _without_heading(text: str) -> str:
    return text.partition("\n")[2] if text.startswith(_HEADING) else text
