"""How a function gets its vectors: as arguments or, where those would be too many, by name in a struct of pointers."""

from auvdock.codegen.function import Function, Struct
from auvdock.core.stages import Scan

MOST_ARGUMENTS = 7


def choose_structs(function: Function, variable: str) -> None:
    """For all the functions below this one. Each takes the struct of its caller, if that leaves few arguments."""
    for call in function.calls:
        vectors, room = {*call.reads, *call.writes}, MOST_ARGUMENTS - call.has_state
        if len(vectors) > room:
            handed_on = vectors & _unchanged_members(function)
            if len(vectors - handed_on) < room:
                call.struct, call.members = function.struct, handed_on
            else:
                call.struct, call.members = Struct(call, variable), vectors
        choose_structs(call, variable)


def _unchanged_members(function: Function) -> set[str]:
    """A turn of a scan sees only its own part or value of some."""
    if isinstance(stage := function.stage, Scan):
        return function.members - {*stage.sliced, *stage.carried, *function.writes}
    return function.members
