"""ONNX graphs, and their lowering to the few operations that the generator prints."""
