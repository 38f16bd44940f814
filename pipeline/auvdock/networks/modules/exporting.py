"""One step of a module through torch's exporter."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import onnx
import torch
from torch.distributions import Distribution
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
    try:
        if isinstance(module, torch.jit.ScriptModule):
            from torch._export.converter import TS2EPConverter  # what torch's exporter says to use for TorchScript

            module = TS2EPConverter(module, (obs, *memory.passed)).convert().module()
        with _unchecked_distributions():
            examples = (obs, *(tensor.clone() for tensor in memory.tensors))
            program = torch.export.export(Step(module, memory, position), examples, strict=False)
        converted: Any = torch.onnx.export(program, dynamo=True, verbose=False, **names)
        return converted.model_proto
    except GuardOnDataDependentSymNode as error:
        raise BadInput("its code branches on the values of a tensor; use torch.where for that `if`") from error
    except Exception as error:  # whatever the user's code, or the exporter, raises
        raise BadInput(f"torch cannot export it: {first_line(error.__cause__ or error)}") from error


def first_line(error: BaseException) -> str:
    return (str(error).strip() or repr(error)).splitlines()[0]


@contextmanager
def _unchecked_distributions() -> Iterator[None]:
    """A distribution checks its arguments with an `if` on their values, which cannot be exported."""
    checked = Distribution._validate_args
    Distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        Distribution.set_default_validate_args(checked)
