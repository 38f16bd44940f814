"""What the reproduction of one paper gives: our figures beside theirs, and pictures.

Each paper is a module of this package with `reproduce(effort: Effort) -> Findings`.
"""

import io
from typing import Literal

from matplotlib.figure import Figure
from pydantic import Field

from auvdock.core.record import Record

Effort = Literal["quick", "default"]


class Comparison(Record):
    what: str  # starts with the paper's table or figure, as in "Table 5: training DQN"
    theirs: str
    ours: str  # measured in this run
    agrees: bool | None = None  # judged from the measurement; None where there is nothing to judge
    note: str = ""  # why not, or how the two differ in method

    @property
    def verdict(self) -> str:
        return {True: "yes", False: "no", None: ""}[self.agrees]


class Findings(Record):
    paper: str
    comparisons: tuple[Comparison, ...]
    pictures: dict[str, bytes] = Field(exclude=True, repr=False)  # file name, such as "docking-inputs.png", to PNG


def png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=100, metadata={"Software": None})
    return stream.getvalue()
