"""Any formula, compiled to run on many cases at once."""

from collections.abc import Callable, Collection

import numpy as np

from auvdock.codegen.expressions import statements
from auvdock.codegen.render import render
from auvdock.core.formula import Formula
from auvdock.core.record import Array
from auvdock.targets.toolchain import load

# No contraction, so that a run's numbers do not depend on the processor.
VECTORISED = ("-O2", "-march=native", "-ffp-contract=off", "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math")


class Batched:
    """Each vector is a C-contiguous array with one row an entry and one column a case.

    All are float64, but for those named in `singles`. An output may be stored over an input.
    """

    def __init__(self, formula: Formula, singles: Collection[str] = ()) -> None:
        self._sizes = formula.inputs | {name: len(root) for name, root in formula.outputs.items()}
        self._types = {name: np.dtype(np.float32 if name in singles else float) for name in self._sizes}
        self._outputs = list(formula.outputs)
        source = render("simulation/batched.c.j2", statements=statements(formula), sizes=self._sizes, singles=singles)
        self._ffi, self._library = load({"simulator.c": source}, "void batched(int64_t, void *const *);", VECTORISED)

    def bind(self, *arrays: Array) -> Callable[[], None]:
        """A call that works on these arrays, the inputs and then the outputs. They are checked once, here."""
        cases = arrays[-1].shape[1]
        for (name, size), array in zip(self._sizes.items(), arrays, strict=True):
            if array.shape != (size, cases) or array.dtype != self._types[name]:
                raise ValueError(f"{name} must be {self._types[name]} of shape {size, cases}")
        buffers = [self._ffi.from_buffer(array) for array in arrays]
        function, pointers = self._library.batched, self._ffi.new("void *[]", buffers)

        def call(_alive: object = buffers) -> None:
            function(cases, pointers)

        return call

    def __call__(self, *inputs: Array) -> list[Array]:
        """The outputs, in new arrays."""
        arrays = [np.ascontiguousarray(array, kind) for array, kind in zip(inputs, self._types.values(), strict=False)]
        results = [np.empty((self._sizes[name], inputs[0].shape[1]), self._types[name]) for name in self._outputs]
        self.bind(*arrays, *results)()
        return results
