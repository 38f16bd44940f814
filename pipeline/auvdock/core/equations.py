"""Calling the functions in which users write their equations, and naming the habits that CasADi's SX cannot follow."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from auvdock.core.errors import BadInput, require_known, unknown
from auvdock.core.formula import Symbol, column
from auvdock.core.signal import Signal, names

_ADVICE = {
    r"truth value": "Python's if, and, or, min and max need a number, not a symbol; write ca.if_else(condition, a, b),"
    " ca.logic_and, ca.logic_or, ca.fmin or ca.fmax",
    r"eval_sx.*Low": 'a table made with {"inline": True} works only on MX; leave that option out',
    r"eval_sx.*Linsol": "ca.solve inside an MX function has no formula; make that function's symbols with ca.SX.sym,"
    " or call ca.solve on the given symbols",
    r"eval_sx": "an MX function holds a step that has no formula; write it with the given symbols, which are SX",
    r"(operand|You have).*MX": "it mixes MX with the given symbols, which are SX; write ca.SX or a number for ca.MX",
}


class _Symbols(dict[str, Symbol]):
    def __getitem__(self, name: Any) -> Symbol:
        if not isinstance(name, str):
            raise BadInput(f"symbols go by name, not by position; write [{next(iter(self), 'name')!r}] for [0]")
        if name not in self:
            raise unknown("symbol", name, self)
        return super().__getitem__(name)


def equations(what: str, function: Callable[..., Any], results: Sequence[Signal], *arguments: Any) -> Symbol:
    """`function` of `arguments`, as a column. It may return its `results` in order, or by their names."""
    try:
        values = function(*(_Symbols(given) if isinstance(given, Mapping) else given for given in arguments))
        if values is None:
            raise BadInput(f"it returns nothing; return one value for each of: {', '.join(names(results))}")
        if isinstance(values, Mapping):
            require_known("result", values, names(results))
            values = [values[name] for name in names(results) if name in values]
        return column(values)
    except BadInput as error:
        raise BadInput(f"{what}: {error}") from error
    except Exception as error:  # CasADi raises several kinds, down to Exception itself
        for pattern, advice in _ADVICE.items():
            if re.search(pattern, str(error), re.DOTALL):
                raise BadInput(f"{what}: {advice}") from error
        raise
