"""A ROS 2 package: a node that runs a bundle's C and, if it has a problem, a node that simulates the plant."""

import json
import re
from pathlib import Path

from auvdock.bundle import Bundle, Folder, load
from auvdock.codegen.plant import plant_files
from auvdock.codegen.render import render
from auvdock.core.files import resource
from auvdock.export.poses import pose_files
from auvdock.export.ros2.folder import write_package
from auvdock.export.ros2.interface import interface_of
from auvdock.export.ros2.topics import Spec
from auvdock.export.simulator import drawn, simulator_files, simulator_name
from auvdock.export.sources import checked_sources
from auvdock.simulation.period import Period

SEEDS = range(32)  # of each scenario, that the simulator can fly


def export_ros2(bundle: Folder | Bundle, out: Folder, replace: bool = False) -> Path:
    """Write the package <name>_ros into the folder `out`.

    In an earlier export, a file that the user edited is kept. If it has to change, that needs `replace`.
    """
    write_package(Path(out), _package_files(load(bundle)), replace)
    return Path(out)


def _package_files(bundle: Bundle) -> dict[str, str]:
    controller, task, interface = bundle.controller, bundle.controller.task, interface_of(bundle)
    package = re.sub("_+", "_", f"{controller.name.lower()}_ros")
    libraries = {"controller": checked_sources(bundle) | (pose_files(controller) if interface["sees_dock"] else {})}
    context: Spec = {"package": package, "name": controller.name, "interface": interface, "libraries": libraries}
    context["quoted"] = _quoted
    files = {f"{package}/{path.name}": path.read_text() for path in sorted(resource("templates").glob("ros2/*/*.py"))}
    files[f"{package}/interface.json"] = json.dumps(interface, indent=1) + "\n"
    rendered = ["package.xml", "CMakeLists.txt", "config/controller.yaml", "launch/controller.launch.xml"]
    if task:
        period = Period(task, list(task.scenarios.values()))
        libraries["simulator"] = plant_files(task) | simulator_files(period)
        runs = {name: drawn(period, name, SEEDS).tolist() for name in task.scenarios}
        files[f"{package}/runs.json"] = json.dumps(runs, separators=(",", ":")) + "\n"
        context["simulator"] = simulator_name(task)
        rendered.append("launch/simulation.launch.xml")
    for node, sources in libraries.items():
        files |= {f"src/{name}": text for name, text in sources.items()}
        files[f"scripts/{node}"] = render("ros2/script.j2", package=package, node=node)
        rendered.append(f"bridge/{node}.c")
    return files | {path: render(f"ros2/{Path(path).name}.j2", **context) for path in rendered}


def _quoted(text: str) -> str:
    """For YAML, which refuses the surrogate pairs of JSON."""
    return '"' + re.sub(r'[^ -~]|["\\]', lambda match: f"\\U{ord(match[0]):08x}", text) + '"'
