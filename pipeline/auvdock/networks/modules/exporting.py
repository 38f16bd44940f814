"""One result of a module through torch's exporter."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch.distributions import Distribution
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

from auvdock.core.errors import BadInput


def exported(module: torch.nn.Module, example: torch.Tensor, position: int) -> Any:
    """An ONNX program that is not yet optimised. The module's own tensors are named `module.<name>` in it."""
    names: dict[str, Any] = {"input_names": ["obs"], "output_names": ["action"]}
    try:
        if isinstance(module, torch.jit.ScriptModule):
            from torch._export.converter import TS2EPConverter  # what torch's exporter says to use for TorchScript

            module = TS2EPConverter(module, (example,)).convert().module()
        with _unchecked_distributions():
            program = torch.export.export(_OneResult(module, position), (example,), strict=False)
        return torch.onnx.export(program, dynamo=True, optimize=False, verbose=False, **names)
    except GuardOnDataDependentSymNode as error:
        raise BadInput("its code branches on the values of a tensor; use torch.where for that `if`") from error
    except Exception as error:  # whatever the user's code, or the exporter, raises
        raise BadInput(f"torch cannot export it: {first_line(error.__cause__ or error)}") from error


class _OneResult(torch.nn.Module):
    def __init__(self, module: torch.nn.Module, position: int) -> None:
        super().__init__()
        self.module, self.position, self.training = module, position, False

    def forward(self, obs: torch.Tensor) -> Any:
        return results_of(self.module(obs))[self.position]


def results_of(returned: Any) -> Sequence[Any]:
    return returned if isinstance(returned, tuple | list) else [returned]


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
