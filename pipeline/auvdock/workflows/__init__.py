"""The jobs that take several steps: train, import, run and reproduce."""
