"""From logs to a project: a plant's parameters, its actuators' lags and the current, with their uncertainty."""

from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from auvdock.core.errors import BadInput, require_known
from auvdock.core.files import backup_path, require_writable, write_together
from auvdock.core.record import as_list
from auvdock.core.signal import names
from auvdock.fitting import findings, refusals
from auvdock.fitting.consistency import require_consistent
from auvdock.fitting.manoeuvres import Rehearsal
from auvdock.fitting.marine import is_marine
from auvdock.fitting.model import Model
from auvdock.fitting.notes import cautions
from auvdock.fitting.predictor import Predictor
from auvdock.fitting.result import Fit
from auvdock.fitting.scenario import as_drawn, scenario_changes
from auvdock.fitting.source import Source
from auvdock.fitting.stages import estimate
from auvdock.fitting.trials import read_trials, require_enough
from auvdock.fitting.uncertainty import Uncertainty, held_out_forecasts
from auvdock.fitting.windows import cut
from auvdock.fitting.writing import fitted_project
from auvdock.logs import MappingLike, load_mapping
from auvdock.project import ProjectLike

__all__ = ["Fit", "fit"]

MOST_LOGS = 50
PathLikes = str | PathLike[str]


def fit(
    project: ProjectLike,
    logs: PathLikes | Sequence[PathLikes],
    out: PathLikes | None = None,
    *,
    mapping: MappingLike = None,
    keep: Collection[str] = (),
) -> Fit:
    """Fit a project to logs. Those in `keep` of its parameters and lags stay as they are.

    The fitted project is `Fit.project`. With `out` it is also written there, with a picture beside it, and a file that
    either replaces is kept as .bak. A log that cannot support a model raises `BadInput`, and nothing is written.
    """
    paths = [Path(log) for log in ([logs] if isinstance(logs, str | PathLike) else logs)]
    _require_places(paths, None if out is None else Path(out))
    source = Source.of(project)
    model = _keeping(source.model(), as_list(keep))
    model, trials, notes = read_trials(model, paths, load_mapping(source.project.log, mapping))
    windows = cut(model, trials)
    require_enough(model, windows)
    for trial in trials if is_marine(model.task) else ():
        require_consistent(trial)
    with np.errstate(all="ignore"):  # a trial step may diverge
        estimator, left_out = estimate(Predictor(model), windows)
        forecasts, counted = held_out_forecasts(estimator)
        readings = findings.reading_errors(estimator, forecasts, counted)
        refusals.require_predictive(estimator, readings)
        uncertainty, rehearsal = Uncertainty.of(estimator), Rehearsal.of(estimator)
        refusals.require_informative(estimator, rehearsal, uncertainty.covariance)
        refusals.require_same_signs(estimator)
        estimates = findings.estimates(estimator, uncertainty, rehearsal, readings, list(map(str, paths)))
    own, fitted = source.project.problem.task, [estimate.name for estimate in estimates]
    changes = scenario_changes(source, estimator.predictor.model, estimates, readings)
    result = Fit(
        logs=list(map(str, paths)),
        seconds=round(windows.seconds, 3),
        horizon=round(windows.samples * windows.interval, 6),
        estimates=estimates,
        given=[name for name in model.influential if name in names(own.plant.parameters) and name not in fitted],
        left_out=left_out,
        readings=readings,
        scenario=own.hardest,
        notes=notes + cautions(own, windows, estimates, readings, changes),
    )
    path, drawing = Path(out or source.path or own.name), None
    if out:
        from auvdock.fitting.picture import draw

        result, drawing = result.but(out=out, picture=path.with_suffix(".png")), draw(estimator, forecasts, readings)
    project, text = fitted_project(source, result, changes, path, drawing)
    kept = _write({path: text.encode(), path.with_suffix(".png"): drawing}) if drawing else []
    return result.but(estimates=as_drawn(estimates, project.problem.task), notes=result.notes + kept, project=project)


def _require_places(logs: Sequence[Path], out: Path | None) -> None:
    if not 0 < len(logs) <= MOST_LOGS:
        raise BadInput(f"a fit takes from 1 to {MOST_LOGS} logs, not {len(logs)}")
    places = [log.resolve() for log in logs]
    if repeated := [log for log, place in zip(logs, places, strict=True) if places.count(place) > 1]:
        raise BadInput(f"{repeated[0]} is given twice, which would make the fit seem surer than it is")
    if out:
        if out.suffix.lower() != ".toml" or out.is_dir() or out.resolve() in places:
            raise BadInput(f"the fitted project is a file whose name ends in .toml, and not {out}")
        require_writable(out.parent)


def _keeping(model: Model, kept: Collection[str]) -> Model:
    values = {unknown.name: unknown.value if unknown.absent is None else unknown.absent for unknown in model.unknowns}
    require_known("name to keep:", kept, [*values, *model.influential])
    model = model.fixing({name: values[name] for name in kept if name in values})
    if not model.unknowns:
        raise BadInput("everything is kept, so there is nothing to fit")
    return model


def _write(files: dict[Path, bytes]) -> list[str]:
    replaced = [path for path, content in files.items() if path.is_file() and path.read_bytes() != content]
    backups = {path: backup_path(path) for path in replaced}
    contents = files | {backup: path.read_bytes() for path, backup in backups.items()}
    write_together(next(iter(files)).parent, {path.name: content for path, content in contents.items()})
    return [f"the earlier {path} is kept as {backup.name}" for path, backup in backups.items()]
