"""One comparison with a peer, and how it is printed."""

from dataclasses import dataclass

from auvdock.cli.output import print_table


@dataclass(frozen=True)
class Ratio:
    """`ours` and `theirs` are costs in `unit`, so a ratio above 1 is in our favour."""

    job: str
    peer: str
    unit: str
    ours: float
    theirs: float


def show(ratios: list[Ratio]) -> None:
    print_table(
        ["job", "peer", "unit", "auvdock", "peer", "ratio"],
        ([r.job, r.peer, r.unit, f"{r.ours:.5g}", f"{r.theirs:.5g}", f"{r.theirs / r.ours:.2f}x"] for r in ratios),
    )
