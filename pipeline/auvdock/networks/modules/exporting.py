"""One step of a module through torch's exporter."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import onnx
import torch
from torch.distributions import Distribution
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

from auvdock.core.errors import BadInput
from auvdock.networks.modules.memory import Memory, Step


def exported(module: torch.nn.Module, memory: Memory, position: int, obs: torch.Tensor) -> onnx.ModelProto:
    """From the observation and each tensor of memory, to the action and the next value of each."""
    numbers = range(len(memory.tensors))
    names: dict[str, Any] = {
        "input_names": ["obs", *(f"memory{number}" for number in numbers)],
        "output_names": ["action", *(f"next{number}" for number in numbers)],
    }
    step: torch.nn.Module = Step(module, memory, position)
    examples = (obs, *(tensor.clone() for tensor in memory.tensors))
    if any(isinstance(part, torch.jit.ScriptModule) for part in module.modules()):
        step = _recorded(step, examples)
    try:
        with _unchecked_distributions():
            program = torch.export.export(step, examples, strict=False)
        converted: Any = torch.onnx.export(program, dynamo=True, verbose=False, **names)
        return converted.model_proto
    except GuardOnDataDependentSymNode as error:
        raise BadInput("its code branches on the values of a tensor; use torch.where for that `if`") from error
    except Exception as error:  # whatever the user's code, or the exporter, raises
        raise BadInput(f"torch cannot export it: {cause_of(error.__cause__ or error)}") from error


def _recorded(step: torch.nn.Module, examples: tuple[torch.Tensor, ...]) -> torch.nn.Module:
    """The operators that a step runs. The exporter takes no TorchScript, and its converter no recurrent layer."""
    unfused = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
    try:
        with torch.no_grad(), torch.jit.optimized_execution(False), unfused, _unchecked_distributions():
            return make_fx(step)(*examples).eval()
    except RuntimeError as error:  # it has run before, and TorchScript drops the text of the recorder's errors
        raise BadInput("its TorchScript branches on the values of a tensor, or reads one; use torch.where") from error


def cause_of(error: BaseException) -> str:
    """In one line. TorchScript puts it after a traceback."""
    lines = (str(error).strip() or repr(error)).splitlines()
    return lines[-1] if "TorchScript interpreter" in lines[0] else lines[0]


@contextmanager
def _unchecked_distributions() -> Iterator[None]:
    """A distribution checks its arguments with an `if` on their values, which cannot be exported."""
    checked = Distribution._validate_args
    Distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        Distribution.set_default_validate_args(checked)
