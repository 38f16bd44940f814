"""What both nodes share: parameters that are checked, and a main loop that ends in good order."""

import math
import signal
import sys
from collections.abc import Callable

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

_LOOK_FOR_SIGNALS = 0.1  # seconds


class BadSetting(Exception):
    pass


def setting(node: Node, name: str, default):
    """A parameter of the default's type and length. Unlike in ROS, a whole number may stand for a float."""
    if not node.has_parameter(name):
        start = list(default) if isinstance(default, tuple) else default
        node.declare_parameter(name, start, ParameterDescriptor(read_only=True, dynamic_typing=True))
    given = node.get_parameter(name).value
    try:
        return _like(default, given)
    except (TypeError, ValueError):
        raise BadSetting(f"the parameter {name} is {given!r}; it needs a value like {default!r}") from None


def _like(default, given):
    if isinstance(default, list | tuple) and not isinstance(given, str):
        return [_like(*pair) for pair in zip(default, given, strict=True)]
    value = float(given) if isinstance(default, float) and type(given) is int else given
    if type(value) is not type(default) or (isinstance(value, float) and math.isnan(value)):
        raise ValueError
    return value


def run(make: Callable[[], Node]) -> None:
    """Spins until a signal or an error, then lets the node `finish`. The handlers of rclpy would stop it sending."""
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    signals = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, frame: signals.append(number))
    try:
        node, executor = make(), SingleThreadedExecutor()
        executor.add_node(node)
        try:
            while not signals:
                executor.spin_once(_LOOK_FOR_SIGNALS)
        finally:
            node.finish()
            node.destroy_node()
    except BadSetting as error:
        print("error:", error, file=sys.stderr)
        sys.exit(2)
    finally:
        rclpy.try_shutdown()
