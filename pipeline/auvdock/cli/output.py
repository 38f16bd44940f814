"""Results go to standard output, as tables or JSON. Progress and errors go to standard error."""

from collections.abc import Iterable, Mapping, Sequence


def print_tuning(parameters: Mapping[str, float]) -> None:
    if parameters:
        print("tuned:", ", ".join(f"{name} = {value:.9g}" for name, value in parameters.items()))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain aligned columns, which survive a log file or a narrow terminal with every figure whole."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
