"""The emulated processors, and the tools that each one needs."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from auvdock.core.errors import BadInput, require_known
from auvdock.targets.tools import run_tool


@dataclass(frozen=True)
class Processor:
    name: str
    board: str  # its folder in firmware_sim
    prefix: str  # of its compiler and binary tools
    flags: tuple[str, ...]
    link: tuple[str, ...]
    qemu: tuple[str, ...]  # the command, up to the image
    packages: str  # of Debian and Ubuntu

    @property
    def is_thumb(self) -> bool:
        return self.board == "cortex_m"


def _cortex_m(name: str, cpu: str, fpu: str, machine: str, flash_origin: int) -> Processor:
    headless = ("-display", "none", "-monitor", "none", "-serial", "none", "-nic", "none")
    return Processor(
        name=name,
        board="cortex_m",
        prefix="arm-none-eabi-",
        flags=(f"-mcpu={cpu}", "-mthumb", f"-mfpu={fpu}", "-mfloat-abi=hard"),
        link=("-nostartfiles", "--specs=nano.specs", f"-Wl,--defsym=flash_origin={flash_origin}", "-Tlink.ld", "-lm"),
        qemu=("qemu-system-arm", "-M", machine, *headless, "-semihosting", "-kernel"),
        packages="gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm",
    )


PROCESSORS = {
    processor.name: processor
    for processor in (
        Processor(
            name="aarch64",
            board="linux",
            prefix="aarch64-linux-gnu-",
            flags=("-fno-pie", "-fno-stack-protector"),
            link=("-static", "-nostdlib", "-ffreestanding", "-lgcc"),
            qemu=("qemu-aarch64",),
            packages="gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user",
        ),
        _cortex_m("cortex-m4f", "cortex-m4", "fpv4-sp-d16", "mps2-an386", flash_origin=0x21000000),
        _cortex_m("cortex-m7", "cortex-m7", "fpv5-sp-d16", "mps2-an500", flash_origin=0x60000000),
    )
}


def missing_tools(target: str) -> str | None:
    """The line that says what to install for `target`, or None if it can run."""
    require_known("target", [target], ["host", *PROCESSORS])
    if target == "host":
        return None
    processor = PROCESSORS[target]
    compiler = f"{processor.prefix}gcc"
    missing = [tool for tool in (compiler, processor.qemu[0]) if not shutil.which(tool)]
    if compiler not in missing:
        found = run_tool([compiler, "-print-file-name=libc.a"]).stdout
        missing += [] if Path(found.strip()).is_absolute() else [f"the C library of {compiler}"]
    if not missing:
        return None
    return f"{target} needs {' and '.join(missing)}; on Debian or Ubuntu: sudo apt install {processor.packages}"


def installed(target: str) -> Processor:
    require_known("emulated target", [target], PROCESSORS)
    if missing := missing_tools(target):
        raise BadInput(missing)
    return PROCESSORS[target]
