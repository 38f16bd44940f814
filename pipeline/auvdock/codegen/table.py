"""A table as packed bits. Blocks of cells that repeat are stored once, where that saves flash."""

import math
from dataclasses import dataclass, field

import numpy as np

from auvdock.core.record import Array
from auvdock.core.stages import Table

_BLOCK_WORDS = (1, 2, 4, 8, 16)


@dataclass(frozen=True)
class TableView:
    """What `table.c.j2` prints."""

    table: Table
    bits: int  # a cell
    blocks: Array  # one row of 32-bit words a block; the first cell is in the lowest bits
    directory: Array | None  # which of `blocks` each stretch of cells uses, or None if there is only one stretch
    functions: set[str] = field(default_factory=set)

    @property
    def cell_bytes(self) -> int:
        return int(self.blocks.nbytes + (0 if self.directory is None else self.directory.nbytes))


def table_view(table: Table) -> TableView:
    bits = cell_bits(len(table.rows))
    words = _pack(table.choices.ravel(), bits)
    layouts = [TableView(table, bits, words[None], None)]
    for size in _BLOCK_WORDS:
        stretches = np.pad(words, (0, -len(words) % size)).view(f"V{4 * size}")
        blocks, directory = np.unique(stretches, return_inverse=True)
        narrowest = np.min_scalar_type(len(blocks) - 1)
        layouts.append(TableView(table, bits, blocks.view(words.dtype).reshape(-1, size), directory.astype(narrowest)))
    return min(layouts, key=lambda layout: layout.cell_bytes)


def cell_bits(choices: int) -> int:
    """How many bits a cell takes in C. None straddles a word."""
    return next(bits for bits in (1, 2, 4, 8) if choices <= 2**bits)


def _pack(choices: Array, bits: int) -> Array:
    a_word = 32 // bits
    padded = np.zeros((math.ceil(len(choices) / a_word), a_word), np.uint32)
    padded.ravel()[: len(choices)] = choices
    return np.asarray(np.bitwise_or.reduce(padded << np.arange(0, 32, bits, dtype=np.uint32), axis=1), "<u4")
