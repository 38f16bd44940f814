"""report.html, from its templates. Everything that they print is escaped."""

from collections.abc import Mapping

import jinja2
import numpy as np

from auvdock.assess.cost.figures import duration
from auvdock.assess.statistics import Share
from auvdock.bundle import Bundle
from auvdock.core.files import resource
from auvdock.core.guard import Status
from auvdock.core.task import Task
from auvdock.report.canvas import MODE_COLOURS, colour_of, data_url
from auvdock.report.envelope import BANDS, envelope_picture
from auvdock.report.pictures import pictures
from auvdock.report.results import Report
from auvdock.report.review import energy_cells, envelope_table, margins_table, sensitivity_table, unranked
from auvdock.report.sensors import errors_of
from auvdock.report.summary import conduct, out_of, size, strayed, summary
from auvdock.report.verdicts import lower_bound
from auvdock.report.words import span
from auvdock.simulation.watch import MODE


def page(report: Report, task: Task, bundles: Mapping[str, Bundle]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resource("templates") / "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        colour=colour_of,
        mode_colour=lambda number: MODE_COLOURS[number % len(MODE_COLOURS)],
        errors=errors_of,
        qualifier={at.kind: at.method.removeprefix(at.kind) for at in report.controllers}.get,
        duration=duration,
        size=size,
        out_of=out_of,
        strayed=strayed,
        count="{:,.0f}".format,
        figure=_figure,
        setting=_setting,
        flawless=lambda runs: lower_bound(Share.of(runs, runs)),
    )
    words = (span, energy_cells, envelope_table, margins_table, sensitivity_table, unranked)
    environment.filters.update({function.__name__: function for function in words})
    envelope, drawing = report.review and report.review.envelope, report.fit and report.fit.drawing()
    ports = {name: port for bundle in bundles.values() for name, port in bundle.controller.ports.items()}
    return environment.get_template("page.html.j2").render(
        report=report,
        task=task,
        bundles=bundles,
        flown=report.flown,
        summary=summary(report),
        conduct=conduct(report),
        pictures=pictures(task, report.flown, bundles),
        envelope_picture=envelope and report.reviewed and envelope_picture(envelope, report.reviewed.kind),
        bands=BANDS,
        fit_picture=drawing and data_url("png", drawing),
        modes=ports[MODE].choices if MODE in ports else {},
        statuses=list(Status),
    )


def _figure(value: float, digits: int = 4) -> str:
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def _setting(value: object) -> str:
    match value:
        case dict():
            return "{" + ", ".join(f"{key} {_setting(item)}" for key, item in value.items()) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(_setting, value)) + "]"
        case _:
            return f"{value:.6g}" if isinstance(value, float) else str(value)
