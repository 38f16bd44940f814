"""What firmware reads from the header, but the controller's own source does not."""

import numpy as np

from auvdock.bundle import Bundle
from auvdock.codegen.ports import header_numbers
from auvdock.codegen.render import render
from auvdock.targets import toolchain


def wrong_macros(bundle: Bundle) -> list[str]:
    """Each index, count or period that is not the saved controller's."""
    name = bundle.controller.name
    numbers = {"PERIOD_S": float(np.float32(bundle.task.period)), **header_numbers(bundle.controller)}
    expected = {f"{name.upper()}_{ending}": value for ending, value in numbers.items()}
    source = render("host/header_values.c.j2", name=name, macros=expected)
    sources = {f"{name}.h": bundle.sources()[f"{name}.h"], "auvdock-header.c": source}
    _, library = toolchain.load(sources, f"extern const double header_values[{len(expected)}];")
    found = dict(zip(expected, library.header_values, strict=True))
    return [f"{macro} is {found[macro]:g}, not {value:g}" for macro, value in expected.items() if found[macro] != value]
