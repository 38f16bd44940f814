"""Which functions of a large controller are inlined, so that its stack stays small."""

from auvdock.codegen.function import Function
from auvdock.core.stages import Block, Network

_DEEP, _LARGE = 512, 80  # floats in the arrays of a chain of calls, and of one function


def frames(root: Function) -> dict[str, str]:
    """By name, whether each function that calls others, or takes a struct, has a frame of its own, or is inlined.

    Inlined, a block's large arrays stay on the stack while other stages run. Left apart, small functions pile up their
    overhead, and a struct of pointers hides from the compiler which arrays are distinct.
    """

    def frame(function: Function) -> str:
        has_network = any(isinstance(call.stage, Network) for call in function.calls)
        is_large = isinstance(function.stage, Block) and _floats(function) >= _LARGE
        return "OWN_FRAME" if has_network or is_large else "SAME_FRAME"

    chosen = [function for function in root.below() if function.calls or function.struct]
    return {function.name: frame(function) for function in chosen} if _deepest(root) > _DEEP else {}


def _deepest(function: Function) -> int:
    return _floats(function) + max(map(_deepest, function.calls), default=0)


def _floats(function: Function) -> int:
    return sum(size for name, size in function.arrays.items() if name not in function.writes)
