"""Building the firmware of `firmware_sim` around a controller."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from auvdock.core.errors import BadInput, CheckFailed
from auvdock.core.files import resource
from auvdock.core.stages import Port
from auvdock.targets.emulated.processors import Processor, installed
from auvdock.targets.ports import port_caller
from auvdock.targets.toolchain import EXACT, build

HAND_OVER, NEXT_PERIOD, FIRST_PORT = 0, 1, 2  # the requests of control_loop.c


@dataclass(frozen=True)
class Firmware:
    name: str  # of its controller
    processor: Processor
    image: Path


def build_firmware(
    name: str,
    sources: Mapping[str, str],
    target: str,
    flags: Sequence[str] = EXACT,
    ports: Mapping[str, Port] | None = None,
) -> Firmware:
    """`sources` are the files of any C that has the controller interface under `name`: a header and one source."""
    processor = installed(target)
    compiler = [f"{processor.prefix}gcc", *processor.flags, "-g"]
    # Without jump tables every branch names its destination, so that all paths can be read from the image.
    controller = build(sources, [*flags, "-fno-jump-tables", "-c"], compiler)

    top = resource("firmware_sim")
    paths = sorted([*top.glob("*.[ch]"), *(top / processor.board).iterdir()])
    files = {path.name: path.read_text() for path in paths} | {"controller.h": sources[f"{name}.h"]}
    files["ports.h"] = port_caller(name, ports or {})
    naming = [f"-DNAME={name}", f"-DUPPER_NAME={name.upper()}"]
    try:
        image = build(files, ["-std=c99", "-O2", *naming, str(controller), "-eboard_start", *processor.link], compiler)
    except CheckFailed:
        if processor.is_thumb and controller.stat().st_size > 16 << 20:
            raise BadInput(f"{name} does not fit the 16 MB of flash on the simulated {target} board") from None
        raise
    return Firmware(name, processor, image)


def frame_type(n_obs: int, n_cmd: int, size: int, widest_port: int = 1) -> np.dtype:
    """The frame of control_loop.c. The controller's memory fills the rest of its `size` bytes."""
    fields = [("request", "<i4"), ("status", "<i4"), ("obs", "<f4", (n_obs,)), ("cmd", "<f4", (n_cmd,))]
    fields.append(("port", "<f4", (widest_port,)))
    return np.dtype([*fields, ("memory", "u1", (size - np.dtype(fields).itemsize,))])
