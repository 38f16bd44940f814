"""Both papers' results, drawn again from real runs, with our figure beside theirs."""

import json
from pathlib import Path
from typing import get_args

from auvdock.bundle import Folder
from auvdock.codegen.render import render
from auvdock.core.errors import BadInput, require_known
from auvdock.core.files import require_writable, write_together
from auvdock.core.record import Record
from auvdock.workflows.reproduction import cell_paper, docking_paper
from auvdock.workflows.reproduction.findings import Effort, Findings

FIGURES, PAGE = "reproduction.json", "reproduction.md"


class Reproduction(Record):
    effort: Effort
    papers: tuple[Findings, ...]
    files: tuple[str, ...]  # written beside this record's JSON


def reproduce(out: Folder = "out/reproduction", effort: Effort = "default") -> Reproduction:
    """Write the pictures, a page that shows them, and the figures as JSON, all at the very end.

    `default` takes some minutes. `quick` only shows that everything works.
    """
    require_known("effort", [effort], get_args(Effort))
    folder = Path(out)
    _claim(folder)
    papers = tuple(paper.reproduce(effort) for paper in (docking_paper, cell_paper))
    pictures = {name: picture for findings in papers for name, picture in findings.pictures.items()}
    result = Reproduction(effort=effort, papers=papers, files=(PAGE, *pictures))
    texts = {FIGURES: result.model_dump_json(indent=1) + "\n", PAGE: render("reproduction.md.j2", result=result)}
    write_together(folder, {**pictures, **texts}, stale=_claim(folder))
    return result


def _claim(folder: Path) -> list[str]:
    """Refuse a folder in which another's file could be overwritten. Returns the files of an earlier reproduction."""
    require_writable(folder)
    try:
        earlier = [FIGURES, *(Path(name).name for name in json.loads((folder / FIGURES).read_bytes())["files"])]
    except (OSError, ValueError, KeyError, TypeError):
        earlier = []
    for path in (folder / FIGURES, folder / PAGE, *folder.glob("*.png")):
        if path.exists() and path.name not in earlier:
            raise BadInput(f"{path} is not from `auvdock reproduce`, and might be overwritten; choose another folder")
    return earlier
