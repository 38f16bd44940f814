"""bundle.json: reading it, and which other files it owns."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from auvdock.codegen.digest import digest
from auvdock.core.errors import BadInput

FORMAT, OLDEST_FORMAT = 2, 1
MANIFEST = "bundle.json"
SUFFIXES = {"network": ".onnx", "table": ".cells"}

Manifest = dict[str, Any]


def read_manifest(folder: Path) -> Manifest:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version = manifest["auvdock_bundle"]
    except NotADirectoryError:
        raise BadInput(f"{folder} is not a bundle: a bundle is the folder that holds {MANIFEST}") from None
    except FileNotFoundError:
        inside = sorted(path.parent for path in folder.glob(f"*/{MANIFEST}"))
        hint = f"; name one of the bundles in it, such as {inside[0]}" if inside else ""
        cause = f"it has no {MANIFEST}{hint}" if folder.exists() else "there is no such folder"
        raise BadInput(f"{folder} is not a bundle: {cause}") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise BadInput(f"the bundle {folder} is damaged: {MANIFEST} is not a bundle's JSON") from None
    if version not in range(OLDEST_FORMAT, FORMAT + 1):
        raise BadInput(
            f"the bundle {folder} has format {version!r}, and this auvdock reads up to {FORMAT}; upgrade auvdock"
        )
    return dict(manifest)


def with_manifest(manifest: Manifest, generated: Mapping[str, str]) -> dict[str, bytes]:
    """The generated files, and a manifest that has their digests."""
    files = {name: text.encode() for name, text in generated.items()}
    digests = {name: digest(content) for name, content in files.items()}
    return {MANIFEST: json.dumps(manifest | {"digests": digests}, indent=1).encode() + b"\n", **files}


def generated_files(manifest: Manifest) -> list[str]:
    name = Path(manifest["controller"]["name"]).name
    return [f"{name}.c", f"{name}.h", "CMakeLists.txt"]


def array_files(manifest: Manifest) -> dict[str, dict[str, Any]]:
    """The file of each stage that has one, and that stage."""

    def within(stages: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
        for name, stage in stages.items():
            for key in ("stages", "cases", "body"):
                yield from within(stage.get(key, {}))
            if stage["type"] in SUFFIXES:
                yield Path(name).name + SUFFIXES[stage["type"]], stage

    return dict(within(manifest["controller"]["stages"]))


def fingerprint_of(manifest: Manifest, arrays: Mapping[str, bytes]) -> str:
    saved = {key: manifest[key] for key in ("controller", "selftest")}
    return hashlib.sha256(json.dumps(saved).encode() + b"".join(arrays.values())).hexdigest()[:16]
