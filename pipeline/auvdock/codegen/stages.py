"""A controller's stages as a tree of C functions."""

from collections.abc import Mapping

from auvdock.codegen.arguments import choose_structs
from auvdock.codegen.choices import with_named_choices
from auvdock.codegen.expressions import statements
from auvdock.codegen.frames import frames
from auvdock.codegen.function import Function, Layouts, Path
from auvdock.codegen.indices import Indices
from auvdock.codegen.storage import place_vectors
from auvdock.codegen.table import table_view
from auvdock.core.controller import LAW, Controller
from auvdock.core.formula import Formula
from auvdock.core.guard import Guard
from auvdock.core.signal import names
from auvdock.core.stages import Block, Layout, Network, Scan, Stage, Switch, Table, children, reads, walk, writes
from auvdock.core.stages.wiring import C_KEYWORDS, Sizes, scope, turn_sizes


class Program:
    """`functions` has the law's first, and each one before those that it calls. `root` runs them all."""

    def __init__(self, controller: Controller, target: str) -> None:
        self._target, self._words = target, function_words(controller.stages)
        self.blocks_with_state: list[Function] = []  # in the order of the controller's state
        observed = Layout(entries=tuple(names(controller.observations)))
        commanded = Layout(entries=tuple(names(controller.commands)))
        layouts = dict.fromkeys(("obs", "reading", "present"), observed) | dict.fromkeys(("cmd", "last"), commanded)
        layouts = layouts if controller.task else {}  # an imported network may have thousands of nameless inputs
        named = {"obs": observed, "cmd": commanded} if layouts else {}
        self.indices = Indices(named, {"obs": observed.size, "cmd": commanded.size})
        everything = Block(stages=controller.stages, results=("cmd", *Guard.of(controller).raised))
        self.root = self._composite("stages", (), everything, controller.inputs, layouts)
        self.functions = sorted(self.root.below(), key=lambda function: LAW not in function.path)
        vectors = {vector for function in self.functions for vector in function.places}
        choose_structs(self.root, "IO" if "io" in vectors else "io")
        self.frames = frames(self.root) if target != "portable" else {}

    def _function(self, path: Path, stage: Stage, given: Sizes, layouts: Layouts) -> Function:
        if children(stage):
            function = self._composite(self._words[path], path, stage, given, layouts)
        else:
            function = Function(self._words[path], path, stage, list(reads(stage)), writes(stage, given), layouts)
            self._add_body(function)
        if isinstance(stage, Block) and stage.state:
            self.blocks_with_state.append(function)
        return function

    def _add_body(self, function: Function) -> None:
        match stage := function.stage:
            case Formula():
                function.body = statements(stage).sparse()
                if choices := self.indices.choices(function.layouts):
                    function.body = with_named_choices(function.body, choices)
                function.reads = function.body.reads
                function.writes = {name: size for name, size in function.writes.items() if size}
            case Table():
                function.body = table_view(stage)
            case Network():
                from auvdock.codegen.network import network_view  # loads protobuf, which other stages do without

                function.body, function.reads = network_view(stage, self._target), stage.sources

    def _composite(self, word: str, path: Path, stage: Stage, given: Sizes, outer: Layouts) -> Function:
        written = writes(stage, given)
        function = Function(word, path, stage, [], written, _layouts_within(stage, outer, written))
        if isinstance(stage, Block):
            function.sizes = scope(stage, given)
            self.indices.declare({**stage.state, **stage.parameters, **stage.layouts}, word)
            if stage.reset:
                function.reset = Function(f"{word}_reset", path, stage.reset, [], writes(stage.reset, given), {})
                function.reset.layouts = function.layouts
                self._add_body(function.reset)
        if isinstance(stage, Scan):
            function.sizes = turn_sizes(stage, given)

        own = {*stage.state, *stage.parameters} if isinstance(stage, Block) else set()
        seen = given | function.sizes if isinstance(stage, Scan) else given | {at: function.sizes[at] for at in own}
        needed = [stage.mode] if isinstance(stage, Switch) else []
        for name, child in children(stage).items():
            call = self._function((*path, name), child, seen, function.layouts)
            function.calls.append(call)
            needed += [vector for vector in call.reads if vector not in own]
            if isinstance(stage, Block):
                own, seen = own | call.writes.keys(), seen | call.writes
            if isinstance(child, Block):
                function.layouts = function.layouts | {at: call.layouts[at] for at in call.writes if at in call.layouts}
        function.reads = list(dict.fromkeys(needed))
        place_vectors(function)
        return function


def _layouts_within(stage: Stage, outer: Layouts, written: Sizes) -> Layouts:
    if isinstance(stage, Block):
        following = {state.next: state for state in stage.state.values()}
        return {**outer, **stage.state, **following, **stage.parameters, **stage.layouts}
    if isinstance(stage, Scan):  # a turn sees one row, where there is one for each
        parted = {*stage.sliced, *written} - set(stage.carried.values())
        whole = {name: at for name, at in outer.items() if name not in parted}
        rows = {name: at for name, at in outer.items() if name in parted and len(at.rows) == stage.turns}
        return whole | {name: Layout(entries=at.entries) for name, at in rows.items()}
    return outer


def function_words(stages: Mapping[str, Stage]) -> dict[Path, str]:
    """The law's stages keep their names. Any other whose name is taken gets a number."""
    words: dict[Path, str] = {}
    for path in sorted((path for path, _ in walk(stages)), key=lambda path: LAW not in path):
        options = (path[-1] + (f"_{number}" if number > 1 else "") for number in range(1, len(words) + 4))
        words[path] = next(word for word in options if word not in (*words.values(), "stages", "last", *C_KEYWORDS))
    return words
