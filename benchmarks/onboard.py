"""Prints the table of docs/cost.md: what each checked-in controller costs on the host and on a Cortex-M4F."""

from pathlib import Path

from auvdock.assess.cost import cost
from auvdock.assess.cost.figures import duration

HEADER = (
    "Bundle",
    "Host median",
    "Python",
    "Mean instructions",
    "Worst seen",
    "Worst case",
    "Its time (estimate)",
    "Flash bytes",
    "Stack bytes",
)


def row(bundle: Path) -> list[str]:
    host, board = cost(bundle).times, cost(bundle, "cortex-m4f")
    assert host and board.instructions
    counts = (round(board.instructions.mean), board.instructions.worst_seen, board.instructions.worst_case)
    return [
        f"`{bundle.parent.name}/{bundle.name}`",
        duration(host.median),
        duration(host.reference),
        *(f"{count:,}" for count in counts),
        duration(board.longest_step),
        f"{board.memory.flash:,}",
        f"{board.memory.stack:,}",
    ]


if __name__ == "__main__":
    print("|", " | ".join(HEADER), "|")
    print("|---" + "|--:" * (len(HEADER) - 1) + "|")
    for manifest in sorted(Path(__file__).parents[1].glob("generated/*/*/bundle.json")):
        print("|", " | ".join(row(manifest.parent)), "|", flush=True)
