"""Both papers' results, drawn again from real runs."""
