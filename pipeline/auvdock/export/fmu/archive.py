"""A model, compiled for this machine and packed with its sources as an FMU."""

import io
import sys
import uuid
import zipfile
from itertools import accumulate
from pathlib import Path

from auvdock.codegen.render import render_c
from auvdock.core.errors import BadInput
from auvdock.core.files import require_writable
from auvdock.export.fmu.description import TOOL, Model, model_description
from auvdock.targets.toolchain import EXACT, build, load
from auvdock.workflows.staging import swap_in

_DESCRIPTION = "modelDescription.xml"
_BINARY = {"darwin": "darwin64/{}.dylib", "win32": "win64/{}.dll"}.get(sys.platform, "linux64/{}.so")
_FLAGS = (*EXACT, "-fvisibility=hidden")  # so that two FMUs of one name each call their own C


def write_fmu(model: Model, out: Path, replace: bool) -> Path:
    """To the file `out`, or into it if it is a folder."""
    path = out / f"{model.name}.fmu" if out.is_dir() else out
    require_writable(path.parent)
    if path.is_dir() or (path.exists() and not replace and not _is_ours(path)):
        raise BadInput(f"{path} is not an FMU that auvdock wrote; choose another file, or add --replace to lose it")
    guid = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, repr(model))}}}"
    first = dict(zip(model.groups, accumulate(map(len, model.groups.values()), initial=0), strict=False))
    context = {"name": model.name, "guid": guid, "variables": model.variables, "first": first, **model.context}
    sources = {**model.sources, f"{model.name}_fmu.c": render_c(model.template, **context)}
    files = {_DESCRIPTION: model_description(model, guid, sources)}
    files["binaries/" + _BINARY.format(model.name)] = _binary(sources)
    files |= {f"sources/{name}": text.encode() for name, text in sources.items()}

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)  # with no clock time
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    swap_in({path: content.getvalue()})
    return path


def _binary(sources: dict[str, str]) -> bytes:
    sources = sources | {"fmi2Functions.h": render_c("fmu/fmi2Functions.h.j2")}
    load(sources, "", _FLAGS)  # refuses C that links but does not load
    return build(sources, [*_FLAGS, "-shared", "-fPIC", "-lm"]).read_bytes()


def _is_ours(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return f'generationTool="{TOOL}"'.encode() in archive.read(_DESCRIPTION)
    except (zipfile.BadZipFile, KeyError):
        return False
