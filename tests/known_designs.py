"""`run` on the cart with laws written by hand, so that it takes seconds."""

from auvdock import Problem, Project
from auvdock.design import Method
from auvdock.report import reviewing
from auvdock.workflows import running
from cart import cart, coasting, controller, damped

TITLE, STRESS = '<b>&"', '$\\oops$ <i>&"'
CURVE = [
    {"stage": stage, "steps": 10**at, "docked": 1, "soft": at / 3, "reward": None}
    for at, stage in enumerate(["ddpg", "ddpg", "refine"])
]
REFINED = "ddpg, refined through the model by apg"
TASK = cart(stresses={STRESS: ["drift"]})


def design(problem, kind):
    """Stands in for the design methods, so that each kind's verdict is known beforehand."""
    if kind == "dqn":
        raise MemoryError("no room")
    laws = {"pid": damped, "ddpg": lambda position, speed: -4 * position - 4.5 * speed, "parametric": coasting}
    origins = {"ddpg": {"curve": CURVE, "method": REFINED}, "parametric": {"open_loop": True}}
    return controller(laws[kind], problem.task, kind, origin=origins.get(kind, {}))


def project(*kinds, **fields):
    return Project(TITLE, Problem(TASK), {kind: {} for kind in kinds}, **{"targets": ("host",)} | fields)


def one_by_one(queue, *_):
    while queue:
        label, call = queue.popleft()
        try:
            yield label, call()
        except Exception as error:
            yield label, error


def in_this_process(patch, design=design):
    patch.setattr(Method, "design", lambda method, problem, *_: design(problem, method.kind))
    patch.setattr(Method, "check", lambda *_: None)  # the stand-in needs no hints
    patch.setattr(running, "prove", lambda _: None)
    patch.setattr(running, "in_own_processes", one_by_one)
    patch.setitem(running._RUNS, "quick", (400, 20))
    patch.setitem(reviewing._RUNS, "quick", (20, 20))
