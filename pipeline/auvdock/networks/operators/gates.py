"""The activations of a recurrent node."""

from collections.abc import Callable, Iterator
from functools import partial

import casadi as ca

from auvdock.core.formula import Symbol, clip
from auvdock.networks.operators.elementwise import elu, leaky, softplus
from auvdock.networks.operators.node import Node
from auvdock.networks.vectors import Unsupported

Activation = Callable[[Symbol], Symbol]

# Each with the defaults of the alpha and beta that it takes. None is one on which ONNX and onnxruntime differ.
_ACTIVATIONS: dict[str, tuple[Callable[..., Symbol], tuple[float | None, ...]]] = {
    "affine": (lambda x, alpha, beta: alpha * x + beta, (None, None)),
    "elu": (elu, (1.0,)),
    "hardsigmoid": (lambda x, alpha, beta: clip(alpha * x + beta, 0, 1), (0.2, 0.5)),
    "leakyrelu": (leaky, (0.01,)),
    "relu": (lambda x: ca.fmax(x, 0), ()),
    "scaledtanh": (lambda x, alpha, beta: alpha * ca.tanh(beta * x), (None, None)),
    "sigmoid": (lambda x: 0.5 + 0.5 * ca.tanh(0.5 * x), ()),  # tanh costs less than exp, and a gate needs no far tail
    "softplus": (softplus, ()),
    "softsign": (lambda x: x / (1 + ca.fabs(x)), ()),
    "tanh": (ca.tanh, ()),
    "thresholdedrelu": (lambda x, alpha: ca.if_else(x > alpha, x, 0), (None,)),
}


def activations(node: Node, defaults: list[str], directions: int) -> Iterator[Activation]:
    """Those of each direction in turn."""
    names = [name.decode() for name in node.constant("activations", [])] or defaults * directions
    if len(names) < len(defaults) * directions:
        raise Unsupported(f"it names {len(names)} activations, and needs {len(defaults) * directions}")
    given = {key: iter(node.constant(key, [])) for key in ("activation_alpha", "activation_beta")}
    for name in names:
        if name.lower() not in _ACTIVATIONS:
            raise Unsupported(f"ONNX has no activation {name!r}; export the model with standard operators")
        function, fallbacks = _ACTIVATIONS[name.lower()]
        is_plain_rnn = len(defaults) == 1  # there onnxruntime knows no defaults at all
        settings = [next(values, None if is_plain_rnn else at) for values, at in zip(given.values(), fallbacks)]  # noqa: B905
        if None in settings:
            raise Unsupported(f"its {name} lacks {[*given][settings.index(None)]}; export the model with that stated")
        yield partial(_applied, function, settings)


def clipped(node: Node, activation: Activation) -> Activation:
    most = node["clip"]
    return activation if most is None else lambda x: activation(clip(x, -most, most))


def _applied(function: Callable[..., Symbol], settings: list[float | None], x: Symbol) -> Symbol:
    return function(x, *settings)
