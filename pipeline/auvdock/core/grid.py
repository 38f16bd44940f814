"""Hints for cell mapping: which tables to make, over what, and on which model."""


def cell_bits(choices: int) -> int:
    """How many bits a cell takes in C. None straddles a word."""
    return next(bits for bits in (1, 2, 4, 8) if choices <= 2**bits)
