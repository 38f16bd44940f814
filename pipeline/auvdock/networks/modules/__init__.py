"""Live torch modules."""
