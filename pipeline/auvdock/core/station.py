"""A goal with nothing to hold the vehicle in it, so that its controller must."""

from pydantic import Field, FiniteFloat

from auvdock.core.goal import Limit
from auvdock.core.record import Record
from auvdock.core.stages import Block

KEEPING = "keeping"  # the vector that a keeper writes


class Station(Record):
    """A soft arrival counts only if `limit` then holds for `seconds`, with the vehicle free in the water.

    `keeper` reads `obs` and `last`, and its command takes the place of the task's `hold`. It runs from hand-over on,
    so that it knows the load by the time that it takes over.
    """

    limit: Limit
    seconds: FiniteFloat = Field(gt=0, le=3600)
    keeper: Block
