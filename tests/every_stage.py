"""Small controllers that between them hold every kind of stage, every elementary function and every sort of guard."""

import tempfile
from functools import cache
from pathlib import Path

import casadi as ca
import numpy as np

from auvdock import (
    Actuator,
    Block,
    Controller,
    Downdate,
    Formula,
    Product,
    Scan,
    Signal,
    Solve,
    SymmetricProduct,
    generate,
    import_onnx,
    save,
)
from auvdock.core.formula import _SPELT_OTHERWISE, ARITY
from auvdock.core.stages import Table
from graphs import Graph
from shuttle import pilot_of
from support import copy_of

_FOLDER = tempfile.TemporaryDirectory()


def monitored_pid(folder, target):
    return generate(copy_of("dc_motor/pid", folder), target)


def with_ports(folder, target):
    return save(pilot_of(), folder, target)


def matrices_and_tables(folder, target):
    obs = ca.SX.sym("obs", 4)
    each = [(_SPELT_OTHERWISE.get(op) or getattr(ca, op))(*ca.vertsplit(obs[:count])) for op, count in ARITY.items()]
    start = {"row": [*each, *ca.vertsplit(ca.repmat(obs, 11))][:44], "square": obs @ obs.T + np.eye(4)}
    start |= {"matrix": ca.repmat(obs[:2], 5), "left": ca.vertcat(obs, -obs), "place": obs[:2]}
    turn = {
        "cross": SymmetricProduct(left="left", matrix="matrix", target="right", rows=1, size=4),
        "shrink": Downdate(matrix="matrix", target="shrunk", size=4, rank=1, margin=1.5),
    }
    body = {"turn": Block(stages=turn, results=["shrunk"])}
    cells = (np.arange(40 * 64) // 900).astype(np.uint8).tobytes()  # blocks of them repeat
    edges = [np.linspace(-1, 1, count - 1).tolist() for count in (40, 64)]
    sizes = {"dot": 1, "solved": 16, "copied": 10, "chosen": 1}
    parts = {name: ca.SX.sym(name, size) for name, size in sizes.items()}
    stages = {
        "start": Formula.trace({"obs": obs}, start),
        "long": Product(left="row", right="row", target="dot", rows=1, inner=44, columns=1),
        "wide": Product(left="square", right="square", target="product", rows=4, inner=4, columns=4, transposed=True),
        "divide": Solve(left="square", matrix="product", target="solved", rows=4, size=4),
        "turns": Scan(turns=2, body=body, sliced=["left"], carried={"matrix": "shrunk"}),
        "copy": Downdate(matrix="shrunk", target="copied", size=4),
        "cells": Table(source="place", target="chosen", edges=edges, rows=[[-1], [0], [2]], data=cells),
        "join": Formula.trace(parts, {"cmd": list(parts.values())}),
    }
    observations = [Signal(name=f"y{at}", low=0.1, high=0.9) for at in range(4)]
    commands = [Actuator(name=f"u{at}") for at in range(sum(sizes.values()))]
    made = Controller(name="made", kind="test", stages=stages, observations=observations, commands=commands)
    return save(made, folder, target)


def recurrent_network(folder, target):
    g = Graph()
    x, h = g.input("obs", [1, 1, 3]), g.input("h", [1, 1, 3])
    _, following = g.recurrent("GRU", x, 3, 3, initial_h=h)
    hidden = g.perceptron(g.LeakyRelu(g.Reshape(following, [1, 3])), (3, 5, 17, 3))
    action = g.Softmax(g.Gather(hidden, [2, 0, 0, 1], axis=1), to_name="action")
    return import_onnx(g.save(action, g.Identity(following, to_name="h_next")), "net", folder, target=target)


SMALL = (monitored_pid, with_ports, matrices_and_tables, recurrent_network)


@cache
def small_bundle(make, target):
    """Made once, so tests must not change it."""
    return make(Path(tempfile.mkdtemp(dir=_FOLDER.name), "bundle"), target)
