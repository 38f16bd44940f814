"""C that turns the poses of the vehicle and the dock, in any world frame, into a controller's observations."""

from pathlib import Path

from auvdock.bundle import MANIFEST, Bundle, Folder, load
from auvdock.codegen.digest import has_digest, was_edited, with_digest
from auvdock.codegen.render import identifiers, render_c
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.core.files import require_writable
from auvdock.core.signal import names
from auvdock.workflows.staging import swap_in

_RATES = dict.fromkeys(("p", "q", "r", "theta_dot"), "rad/s")
_OF_AN_APPROACH = {
    **dict.fromkeys(("x_r", "y_r", "z_r"), "m"),
    **dict.fromkeys(("phi_r", "theta_r", "psi_r"), "rad"),
    **dict.fromkeys(("x_dot", "y_dot", "z_dot"), "m/s"),
}
_OF_A_MISSION = {
    "depth": "m",
    **dict.fromkeys(("phi", "theta", "psi"), "rad"),
    **dict.fromkeys(("dvl_u", "dvl_v", "dvl_w"), "m/s"),
}


def export_poses(bundle: Folder | Bundle, out: Folder, replace: bool = False) -> Path:
    """Write <name>_poses.h and <name>_poses.c into the folder `out`. Edits are overwritten only with `replace`."""
    controller, out = load(bundle).controller, Path(out)
    if not from_poses(controller):
        raise BadInput(f"{controller.name} does not observe a dock as the docking tasks do, so poses give it nothing")
    if (out / MANIFEST).exists():
        raise BadInput(f"{out} is a bundle, whose C is the controller alone; choose another folder")
    require_writable(out)
    files = {out / name: with_digest(text) for name, text in pose_files(controller).items()}
    for path in filter(Path.exists, files):
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if not replace and (was_edited(text) or not has_digest(text)):
            raise BadInput(f"{path} was written or edited by hand; choose another folder, or add --replace to lose it")
    swap_in({path: text.encode() for path, text in files.items()})
    return out


def from_poses(controller: Controller) -> list[str]:
    """The observations that poses give. In a task that sees no dock, a `p` or a `theta` may be anything."""
    task = controller.task
    if task is None or "x_r" not in names(task.observations):
        return []
    units = _RATES | (_OF_A_MISSION if task.sensors else _OF_AN_APPROACH)
    return [signal.name for signal in controller.observations if units.get(signal.name) == signal.unit]


def pose_files(controller: Controller) -> dict[str, str]:
    observed, name = names(controller.observations), controller.name
    words = dict(zip(observed, identifiers(observed), strict=True))
    given = {signal: words[signal] for signal in from_poses(controller)}
    context = {"name": name, "given": given, "others": [signal for signal in observed if signal not in given]}
    templates = {f"{name}_poses.h": "poses/header.h.j2", f"{name}_poses.c": "poses/source.c.j2"}
    return {file: render_c(template, **context) for file, template in templates.items()}
