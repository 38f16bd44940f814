"""Which branches of the C the inputs reached, as gcov counts them in an unoptimised build."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from auvdock.assess.verify.cases import Cases, weight_bytes
from auvdock.assess.verify.steps import Steps
from auvdock.codegen.render import render
from auvdock.codegen.stages import function_words
from auvdock.core.controller import MONITOR, Controller
from auvdock.core.record import Record
from auvdock.targets.host import harness_source, resumed_script_bytes, script_bytes
from auvdock.targets.ports import port_caller

GUARD, LAW, MATHEMATICS, SELFTEST = "guard and monitor", "laws", "elementary functions", "self-test"
_WEIGHT_BYTES_A_SET = 1e9  # times steps: unoptimised networks are slow, and their branches are soon reached
_MOST_LISTED, _SECONDS = 20, 120
_NO_INLINING = "-Dalways_inline=unused"  # gcov cannot tell the function of an inlined line
_FOR_THE_PROOF = "(wish == wish)"  # the guard's last test for a NaN, which no input can reach


class Branches(Record):
    """Each way out of a condition is one branch."""

    part: str
    reached: int
    total: int
    missed_lines: tuple[int, ...]  # the first few

    def __str__(self) -> str:
        lines = f" (not all on lines {', '.join(map(str, self.missed_lines))})" if self.part == GUARD else ""
        return f"{self.reached} of {self.total} in the {self.part}{lines if self.missed_lines else ''}"


def branch_coverage(
    controller: Controller, sources: Mapping[str, str], inputs: Sequence[Cases | Steps]
) -> tuple[Branches, ...]:
    """Empty if gcc or gcov is missing, or cannot build or run this C."""
    if not (shutil.which("gcc") and shutil.which("gcov")):
        return ()
    steps = _WEIGHT_BYTES_A_SET / (1 + weight_bytes(controller))
    script = b"".join(_affordable(controller, cases, steps) for cases in inputs)
    source = f"{controller.name}.c"
    main = render(
        "host/coverage.c.j2", name=controller.name, port_caller=port_caller(controller.name, controller.ports)
    )
    harness = {"auvdock-harness.c": harness_source(controller), "auvdock-coverage.c": main}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {**sources, **harness}.items():
            Path(folder, name).write_text(text, encoding="utf-8")

        def run(*command: str, given: bytes = b"") -> bytes:
            return subprocess.run(
                command, cwd=folder, input=given, capture_output=True, check=True, timeout=_SECONDS
            ).stdout

        try:
            run("gcc", "-O0", "-ffp-contract=off", _NO_INLINING, "--coverage", "-c", source, "-o", "controller.o")
            run("gcc", "--coverage", "controller.o", *harness, "-lm", "-o", "program")
            run(str(Path(folder, "program")), given=script)
            files = json.loads(run("gcov", "--branch-probabilities", "--json-format", "--stdout", "controller.o"))[
                "files"
            ]
        except (subprocess.SubprocessError, ValueError):
            return ()
    lines = [line for file in files if file["file"] == source for line in file["lines"] if line["branches"]]
    texts = sources[source].split("\n")
    return _by_part(controller, [line for line in lines if _FOR_THE_PROOF not in texts[line["line_number"] - 1]])


def _affordable(controller: Controller, cases: Cases | Steps, steps: float) -> bytes:
    if isinstance(cases, Steps):
        some = cases.part(slice(max(1, int(steps))))
        calls = np.ones((len(some), len(controller.ports)), int)
        calls[:, [port.kind == "order" for port in controller.ports.values()]] = some.orders
        return resumed_script_bytes(some.memory, calls, some.obs)
    runs = max(1, int(steps) // len(cases.obs))
    return script_bytes(*cases.part(len(cases.obs), slice(runs)).script)


def _by_part(controller: Controller, lines: list[dict[str, Any]]) -> tuple[Branches, ...]:
    """Whatever is not known to be a law's or a library's counts as the guard's, edits included."""
    stages: dict[str, list[str]] = {LAW: []}
    for path, word in function_words(controller.stages).items():
        if path[0] != MONITOR:
            stages[LAW].append(rf"stage_{word}(_\w+)?")
        elif controller.intermittent and len(path) > 1:  # a filter and a supervisor, each large enough to count alone
            stages.setdefault(path[1], []).append(rf"(stage|run)_{word}(_reset)?")
    laws = stages.pop(LAW)
    patterns = {part: "|".join(functions) for part, functions in stages.items()} | {
        LAW: "|".join([*laws, r"dense_\w+"]),
        MATHEMATICS: r"math_\w+",
        SELFTEST: f"{controller.name}_(selftest|[gs]et_parameter|hand_over)|wrong_[a-z]+",  # checked apart
        GUARD: ".*",
    }
    counts: dict[str, list[tuple[int, int]]] = {part: [] for part in (GUARD, *stages, LAW, MATHEMATICS, SELFTEST)}
    for line in lines:
        part = next(part for part, pattern in patterns.items() if re.fullmatch(pattern, line.get("function_name", "")))
        counts[part] += [(line["line_number"], branch["count"]) for branch in line["branches"]]
    return tuple(
        Branches(
            part=part,
            reached=sum(count > 0 for _, count in branches),
            total=len(branches),
            missed_lines=tuple(sorted({number for number, count in branches if not count})[:_MOST_LISTED]),
        )
        for part, branches in counts.items()
        if branches and part != SELFTEST
    )
