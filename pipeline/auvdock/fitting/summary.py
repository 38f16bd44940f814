"""A fit as the table [fit] of the fitted project."""

from pathlib import Path
from typing import Any

import tomlkit

from auvdock.core.rounding import significant
from auvdock.fitting.result import Fit
from auvdock.project.fit_summary import FitSummary, FittedValue, digest_of

FIGURES = 5  # of a fitted value


def summary_text(fit: Fit, picture: bytes | None) -> str:
    """`picture` is what will be written to `fit.picture`."""
    summary = FitSummary(
        logs=tuple(Path(log).name for log in fit.logs),
        seconds=fit.seconds,
        horizon=fit.horizon,
        picture=fit.picture and Path(fit.picture.name),
        digest=digest_of(picture) if picture else "",
        notes=tuple(fit.notes),
        readings=tuple(fit.readings),
        estimates=tuple(FittedValue(**at.model_dump(include={*FittedValue.model_fields})) for at in fit.estimates),
    )
    table = tomlkit.table()
    table.comment("for the report; nothing else reads it")
    table.update({key: _entry(value) for key, value in summary.model_dump(mode="json", exclude_defaults=True).items()})
    return tomlkit.dumps({"fit": table})


def _entry(value: Any) -> Any:
    """With a line for each record."""
    match value:
        case float():
            return significant(value, FIGURES)
        case dict():
            record = tomlkit.inline_table()
            record.update({key: _entry(inner) for key, inner in value.items()})
            return record
        case list():
            array = tomlkit.array()
            array.extend(map(_entry, value))
            return array.multiline(isinstance(value[0], dict))
    return value
