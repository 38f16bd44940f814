"""The project that is fitted, as a table that can be changed and written again."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import tomlkit

from auvdock.core.files import read_toml
from auvdock.core.signal import names
from auvdock.core.tables import merged
from auvdock.fitting.marine import is_marine, marine_vehicle
from auvdock.fitting.model import Model, any_plant
from auvdock.fitting.trial_terms import trial_terms
from auvdock.problems import PROBLEMS, registered
from auvdock.problems.marine.motion import CURRENTS
from auvdock.problems.marine.propeller import SPEED
from auvdock.problems.rov import bluerov2
from auvdock.project import Project, ProjectLike, load_project
from auvdock.project.file import project_of
from auvdock.project.soundness import checking

MARK = "fitted"  # the comment on a range that a fit wrote, and that the next one therefore replaces


@dataclass(frozen=True)
class Source:
    project: Project
    document: tomlkit.TOMLDocument  # the user's file with its comments, less an earlier fit's ranges and summary
    path: Path | None  # None for a task or a problem from Python, which no file describes

    @classmethod
    def of(cls, given: ProjectLike) -> Self:
        if not isinstance(given, str | PathLike):
            project = load_project(given)
            return cls(project, tomlkit.parse(tomlkit.dumps({"problem": project.problem.task.name})), None)
        if given in PROBLEMS or not Path(given).is_file():
            return cls(load_project(given), tomlkit.parse(tomlkit.dumps({"problem": given})), Path(given))
        with checking(given):
            read_toml(Path(given))  # for its refusals
            document = tomlkit.parse(Path(given).read_text(encoding="utf-8-sig"))
            document.pop("fit", None)
            _remove_marked(document.get("scenarios"))
            return cls(project_of(document.unwrap(), Path(given)), document, Path(given))

    @property
    def table(self) -> dict[str, Any]:
        return self.document.unwrap()

    @property
    def describes_a_vehicle(self) -> bool:
        return self.path is not None and "vehicle" in registered(self.table.get("problem", "auv")).keys

    @property
    def as_stated(self) -> dict[str, Any]:
        """The settings under which the vehicle is the same with nothing estimated."""
        task, table = self.project.problem.task, self.table
        motor, outside = task.commands[0], ("dock_", *names(CURRENTS.values()))
        c = {one.name: one.value for one in task.plant.parameters if not one.name.startswith(outside)}
        stated: dict[str, Any] = {"estimates": "none", "coriolis": table.get("coriolis", "derived")}
        if self._estimates == "remus":
            stated["coriolis"] = "listed"
        if self._estimates == "bluerov2" and "thrusters" not in table:
            stated["thrusters"] = bluerov2.THRUSTERS
        if "T_nn" in c:
            stated["motor"] = {"command": "speed" if motor.name == SPEED else "torque", "high": motor.high}
        return stated | {"vehicle": c}

    def model(self) -> Model:
        task = self.project.problem.task
        if not self.describes_a_vehicle:
            return marine_vehicle(task) if is_marine(task) else any_plant(task)
        stated, planar = self.as_stated, "y" not in names(task.plant.states)
        on_trial = (
            {} if self._estimates == "none" and "hull" not in self.table else trial_terms(stated["vehicle"], planar)
        )
        table = merged(merged(self.table, stated), {"vehicle": on_trial})
        task = project_of(table, self.path or Path()).problem.task
        lags: dict[str, list[str]] = {}
        for at, command in enumerate(task.commands):
            fin_or_motor = "fins" if at else "motor"
            is_thruster = f"{command.name}_gain" in stated["vehicle"]
            setting = f"thrusters.{command.name}" if is_thruster else fin_or_motor
            lags.setdefault(f"{setting}.lag", []).append(command.name)
        return marine_vehicle(task, lags, on_trial)

    @property
    def _estimates(self) -> str:
        usual = "bluerov2" if self.table.get("problem") == "rov" else "hull" if "hull" in self.table else "remus"
        return str(self.table.get("estimates", usual))


def _remove_marked(table: Any) -> None:
    for name, entry in list(table.items()) if isinstance(table, dict) else ():
        if isinstance(entry, dict):
            _remove_marked(entry)
        elif hasattr(entry, "trivia") and entry.trivia.comment == f"# {MARK}":
            del table[name]
