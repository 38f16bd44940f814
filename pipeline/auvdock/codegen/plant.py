"""A plant to its header and source."""

from auvdock.codegen.digest import with_digest
from auvdock.codegen.expressions import statements
from auvdock.codegen.render import identifiers, render_c
from auvdock.core.controller import require_identifier
from auvdock.core.signal import names
from auvdock.core.task import Task


def plant_files(task: Task) -> dict[str, str]:
    require_identifier(task.name)
    plant, name = task.plant, f"{task.name}_plant"
    states = identifiers(names(plant.states))
    words = {"x": states, "dx": states, "u": identifiers(names(plant.inputs))}
    context = {
        "name": name,
        "NAME": name.upper(),
        "plant": plant,
        "rates": statements(plant.rates),
        "words": words | {"param": identifiers(names(plant.parameters))},
    }
    templates = {f"{name}.h": "plant/header.h.j2", f"{name}.c": "plant/source.c.j2"}
    return {file: with_digest(render_c(template, **context)) for file, template in templates.items()}
