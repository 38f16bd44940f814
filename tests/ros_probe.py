"""A ROS 2 node that a test drives through lines of JSON. It runs in the Python of ROS, and reports raw messages."""

import json
import sys
import threading
from importlib import import_module

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.parameter_client import AsyncParameterClient
from rclpy.qos import QoSProfile


def class_of(kind):
    module, _, name = kind.rpartition("/")
    return getattr(import_module(module.replace("/", ".")), name)


def filled(message, fields):
    for name, value in fields.items():
        setattr(message, name, filled(getattr(message, name), value) if isinstance(value, dict) else value)
    return message


def report(topic, content):
    sys.stdout.write(json.dumps([topic, content]) + "\n")
    sys.stdout.flush()


def listen(topic, kind):
    node.create_subscription(
        class_of(kind), topic, lambda raw: report(topic, raw.hex()), QoSProfile(depth=9999), raw=True
    )


def publish(topic, kind, fields):
    if topic not in publishers:
        publishers[topic] = node.create_publisher(class_of(kind), topic, 10)
    publishers[topic].publish(filled(class_of(kind)(), fields))


def call(service, kind, fields):
    client = node.create_client(class_of(kind), service)
    client.wait_for_service()
    answer = client.call_async(filled(class_of(kind).Request(), fields))
    answer.add_done_callback(lambda done: report(service, [done.result().success, done.result().message]))


def set_parameter(owner, name, value):
    client = AsyncParameterClient(node, owner)
    client.wait_for_services()
    answer = client.set_parameters_atomically([Parameter(name, value=value)])
    answer.add_done_callback(lambda done: report(owner, done.result().result.successful))


rclpy.init()
node, publishers, executor = rclpy.create_node("probe"), {}, SingleThreadedExecutor()
executor.add_node(node)
spinning = threading.Thread(target=executor.spin)
spinning.start()
for line in sys.stdin:
    action, *arguments = json.loads(line)
    {"listen": listen, "publish": publish, "call": call, "set": set_parameter}[action](*arguments)
executor.shutdown()
spinning.join()
node.destroy_node()
rclpy.shutdown()
