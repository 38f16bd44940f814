"""A model's local functions, written out in its graph."""

import onnx
from onnx.inliner import inline_local_functions


def inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    """onnx's inliner ignores the defaults of a function's attributes, so each call in `model` is given them first."""
    if not model.functions:
        return model
    defaults = {(f.domain, f.name, f.overload): f.attribute_proto for f in model.functions}
    for body in (model.graph, *model.functions):
        for node in body.node:
            given = {attribute.name for attribute in node.attribute}
            offered = defaults.get((node.domain, node.op_type, node.overload), [])
            node.attribute.extend(attribute for attribute in offered if attribute.name not in given)
    return inline_local_functions(model)
