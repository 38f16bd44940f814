"""Any formula, compiled to run on many cases at once."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from auvdock.codegen.render import render
from auvdock.core.formula import Formula
from auvdock.core.record import Array
from auvdock.simulation.pieces import Pieces
from auvdock.targets.toolchain import load

# No contraction, so that a run's numbers do not depend on the processor.
VECTORISED = ("-O2", "-march=native", "-ffp-contract=off", "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math")
FUSED = (*VECTORISED, "-ffp-contract=fast")  # quicker, for a search whose result is judged afterwards


class Batched:
    """Each vector is a C-contiguous array with one row an entry and one column a case.

    All are float64, but for those named in `singles`. An output may be stored over an input.
    """

    def __init__(self, formula: Formula, singles: Collection[str] = (), flags: Sequence[str] = VECTORISED) -> None:
        self._sizes = formula.inputs | {name: len(root) for name, root in formula.outputs.items()}
        self._types = {name: np.dtype(np.float32 if name in singles else float) for name in self._sizes}
        self._outputs = list(formula.outputs)
        source = render("simulation/batched.c.j2", formula=Pieces(formula), sizes=self._sizes, singles=singles)
        self._ffi, library = load({"simulator.c": source}, "void batched(int64_t, int64_t, void *const *);", flags)
        self.function = library.batched

    def bind(self, *arrays: Array) -> Callable[[], None]:
        """A call that works on these arrays, the inputs and then the outputs. They are checked once, here."""
        cases = arrays[-1].shape[1]
        for (name, size), array in zip(self._sizes.items(), arrays, strict=True):
            if array.shape != (size, cases) or array.dtype != self._types[name]:
                raise ValueError(f"{name} must be {self._types[name]} of shape {size, cases}")
        buffers = [self._ffi.from_buffer(array) for array in arrays]
        function, pointers = self.function, self._ffi.new("void *[]", buffers)

        def call(_alive: object = buffers) -> None:
            function(cases, cases, pointers)

        return call

    def __call__(self, *inputs: Array) -> list[Array]:
        """The outputs, in new arrays."""
        arrays = [np.ascontiguousarray(array, kind) for array, kind in zip(inputs, self._types.values(), strict=False)]
        results = [np.empty((self._sizes[name], inputs[0].shape[1]), self._types[name]) for name in self._outputs]
        self.bind(*arrays, *results)()
        return results
