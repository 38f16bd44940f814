"""The report of a run: one page that needs no other file, and the same figures as JSON."""

from collections.abc import Mapping

from auvdock.bundle import Bundle
from auvdock.core.task import Task
from auvdock.report.results import Report

# What each file has near its start, by which a later run knows that it may replace it.
MARKS = {"report.html": '<meta name="generator" content="auvdock">', "report.json": '"auvdock_report"'}


def report_files(report: Report, task: Task, bundles: Mapping[str, Bundle]) -> dict[str, str]:
    """`bundles`, by kind, are flown again for the pictures."""
    from auvdock.report.page import page  # matplotlib is slow to import, and large

    return {"report.html": page(report, task, bundles), "report.json": report.model_dump_json(indent=1) + "\n"}
