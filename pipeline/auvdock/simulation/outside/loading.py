"""Finds a user's simulator. Only the user's own command, call or project file names one; a bundle never does."""

import importlib
import importlib.util
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from auvdock.core.errors import BadInput


def load_simulator(given: Any) -> tuple[Any, str]:
    """The object with `reset` and `step`, and what to call it."""
    name = Path(given).name if isinstance(given, str) else getattr(given, "__name__", type(given).__name__)
    found = _find(given) if isinstance(given, str) else given
    if isinstance(found, type) or (callable(found) and not hasattr(found, "step")):
        with users_code(f"making {name}"):
            found = found()
    if lacking := [method for method in ("reset", "step") if not callable(getattr(found, method, None))]:
        raise BadInput(f"a simulator needs the methods reset and step, and {name} has no {lacking[0]}")
    return found, name


@contextmanager
def users_code(doing: object) -> Iterator[None]:
    """Its errors become one line with their place. What it prints goes to standard error, clear of any JSON."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        raise failure(error, doing) from error


def failure(error: BaseException, doing: object) -> BadInput:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not _is_ours(frame.filename)]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return BadInput(f"the simulator failed in {doing}: {type(error).__name__}: {error}{place}")


def _is_ours(file: str) -> bool:
    return file.startswith("<frozen") or Path(file).parent == Path(__file__).parent


def _find(text: str) -> Any:
    source, _, name = text.rpartition(":")
    if not (source and name.isidentifier()):
        raise BadInput(f"a simulator is given as FILE.py:NAME, as MODULE:NAME or by a project file, not as {text!r}")
    if source.endswith(".py") and not Path(source).is_file():
        raise BadInput(f"there is no simulator at {source}")
    with users_code(f"importing {source}"):
        module = _run_file(Path(source)) if source.endswith(".py") else importlib.import_module(source)
    if not hasattr(module, name):
        options = [key for key, value in vars(module).items() if hasattr(value, "step")]
        raise BadInput(f"{source} has no {name}" + (f"; it has {', '.join(options)}" if options else ""))
    return getattr(module, name)


def _run_file(path: Path) -> ModuleType:
    """As Python runs a script, which may import the files beside it."""
    spec = importlib.util.spec_from_file_location(f"_simulator_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if (folder := str(path.absolute().parent)) not in sys.path:
        sys.path.append(folder)
    spec.loader.exec_module(module)
    return module
