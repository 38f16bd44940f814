"""The controller's tunable parameters, as ROS parameters that may be set while it flies."""

from collections.abc import Callable, Sequence

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from . import INTERFACE
from .running import BadSetting

_TUNABLES = {f"tuning.{spec['name']}": spec for spec in INTERFACE["tunables"]}


def offer_tuning(node: Node, change: Callable[[int, float], None]) -> None:
    """Calls `change` with the index and the value of each parameter now, and again whenever one is set."""

    def apply(parameters: Sequence[Parameter]) -> None:
        for parameter in parameters:
            if parameter.name in _TUNABLES:
                change(list(_TUNABLES).index(parameter.name), parameter.value)

    # ROS ignores a value that is never declared, and so would fly a misspelt gain as it was designed.
    given = [parameter for name, parameter in node._parameter_overrides.items() if name.startswith("tuning.")]
    if unknown := [parameter.name for parameter in given if parameter.name not in _TUNABLES]:
        raise BadSetting(f"there is no parameter {unknown[0]}; config/controller.yaml lists them")
    if not (result := _check(given)).successful:
        raise BadSetting(result.reason)
    for name, spec in _TUNABLES.items():
        limits = [FloatingPointRange(from_value=spec["low"], to_value=spec["high"])]
        about = ParameterDescriptor(description=spec["about"], floating_point_range=limits, dynamic_typing=True)
        apply([node.declare_parameter(name, spec["value"], about)])
    node.add_on_set_parameters_callback(_check)
    node.add_post_set_parameters_callback(apply)


def _check(parameters: Sequence[Parameter]) -> SetParametersResult:
    """ROS holds neither a whole number nor a NaN to a range of floats."""
    for parameter in parameters:
        spec, value = _TUNABLES.get(parameter.name), parameter.value
        if spec and not (type(value) in (int, float) and spec["low"] <= value <= spec["high"]):
            reason = f"the parameter {parameter.name} must be from {spec['low']:g} to {spec['high']:g}, not {value!r}"
            return SetParametersResult(successful=False, reason=reason)
    return SetParametersResult(successful=True)
