"""What each kind of stage means, in NumPy. Every vector has one row a run."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from auvdock.core.formula import Formula
from auvdock.core.record import Array
from auvdock.core.stages import (
    Block,
    Downdate,
    Network,
    Parameters,
    Product,
    Scan,
    Solve,
    Stage,
    Switch,
    SymmetricProduct,
    Table,
    reads,
    walk,
)

Vectors = dict[str, Array]
Path = tuple[str, ...]
Leaf = Formula | Table | Product | Solve | SymmetricProduct | Downdate
Compute = Callable[[Leaf, Vectors], Vectors]


def compute(stage: Leaf, given: Vectors) -> Vectors:
    match stage:
        case Formula():
            return stage.evaluate(given)
        case Table():
            return {stage.target: _look_up(stage, given[stage.source])}
        case Product():
            return {stage.target: _multiply(stage, given)}
        case Solve():
            return {stage.target: _divide(stage, given)}
        case SymmetricProduct():
            return {stage.target: _multiply_symmetric(stage, given)}
        case Downdate():
            return {stage.target: _downdate(stage, given)}


class Interpreter:
    def __init__(self, stages: Mapping[str, Stage], tunables: Sequence[str] = (), compute: Compute = compute) -> None:
        self._compute = compute
        self._stages, self._columns = stages, {name: at for at, name in enumerate(tunables)}
        self._named = {path: _named_within(stage) for path, stage in walk(stages)}
        self._networks = {path: _runner(stage) for path, stage in walk(stages) if isinstance(stage, Network)}

    def run(
        self, given: Vectors, state: dict[Path, Array], runs: Array, tuned: Array | None = None
    ) -> tuple[Vectors, Array]:
        """What the stages write, and which runs had a fault. The rows `runs` of `state` move on by a period.

        `tuned` has the same rows, and a column for each of the `tunables`.
        """
        self._state, self._tuned, self._faulty = state, tuned, list[int]()
        vectors = self._sequence(self._stages, (), given, runs)
        return vectors, np.isin(runs, self._faulty) if self._faulty else np.zeros(len(runs), bool)

    def _sequence(self, stages: Mapping[str, Stage], path: Path, vectors: Vectors, runs: Array) -> Vectors:
        for name, stage in stages.items():
            vectors = vectors | self._stage(stage, (*path, name), vectors, runs)
        return vectors

    def _stage(self, stage: Stage, path: Path, vectors: Vectors, runs: Array) -> Vectors:
        match stage:
            case Block():
                return self._block(stage, path, vectors, runs)
            case Switch():
                return self._switch(stage, path, vectors, runs)
            case Scan():
                return self._scan(stage, path, vectors, runs)
            case Network():
                results = self._networks[path](np.hstack([vectors[name] for name in stage.sources])).astype(float)
                following = {stage.next: results[:, stage.size :]} if stage.memory else {}
                return {stage.target: results[:, : stage.size], **following}
        nothing = np.empty((len(runs), 0))
        given = {name: vectors[name] if size else nothing for name, size in reads(stage).items()}
        return self._compute(stage, given or {"nothing": nothing})

    def _block(self, block: Block, path: Path, vectors: Vectors, runs: Array) -> Vectors:
        own = {name: self._state[*path, name][runs] for name in block.state}
        own |= {name: self._values(named, runs) for name, named in block.parameters.items()}
        vectors = self._sequence(block.stages, path, vectors | own, runs)
        for name, state in block.state.items():
            sound = finite_rows(vectors[state.next])
            self._state[*path, name][runs[sound]] = vectors[state.next][sound]
            self._faulty += runs[~sound].tolist()
        return {name: vectors[name] for name in block.results}

    def _values(self, named: Parameters, runs: Array) -> Array:
        if named.tunables and self._tuned is not None:
            return np.asarray(self._tuned[runs][:, [self._columns[name] for name in named.tunables]])
        return np.tile(_singles(named.values), (len(runs), 1))

    def _switch(self, switch: Switch, path: Path, vectors: Vectors, runs: Array) -> Vectors:
        modes = np.searchsorted(np.arange(len(switch.cases) - 1) + 0.5, vectors[switch.mode][:, 0], side="right")
        results: Vectors = {}
        for mode, (name, case) in enumerate(switch.cases.items()):
            if (chosen := modes == mode).any() or not len(runs):
                if chosen.all():
                    return self._stage(case, (*path, name), vectors, runs)
                rows = np.flatnonzero(chosen)
                part = {key: vectors[key].take(rows, axis=0) for key in self._named[*path, name] & vectors.keys()}
                for key, value in self._stage(case, (*path, name), part, runs[rows]).items():
                    results.setdefault(key, np.empty((len(runs), value.shape[1])))[rows] = value
        return results

    def _scan(self, scan: Scan, path: Path, vectors: Vectors, runs: Array) -> Vectors:
        [(name, body)], turns = scan.body.items(), scan.turns
        if not scan.carried:  # then the turns are as independent as the runs, and one call does them all
            needed = self._named[*path, name]
            together = {
                key: np.repeat(vectors[key], turns, axis=0) for key in needed & vectors.keys() - set(scan.sliced)
            }
            together |= {key: vectors[key].reshape(-1, vectors[key].shape[1] // turns) for key in scan.sliced}
            written = self._stage(body, (*path, name), together, np.repeat(runs, turns))
            return {key: value.reshape(len(runs), turns * value.shape[1]) for key, value in written.items()}
        results = []
        order = slice(None, None, -1 if scan.reverse else 1)
        slices = {key: np.split(vectors[key], turns, axis=1) for key in scan.sliced}
        for turn in range(turns)[order]:
            parts = {key: each[turn] for key, each in slices.items()}
            results.append(self._stage(body, (*path, name), vectors | parts, runs))
            vectors = vectors | {key: results[-1][following] for key, following in scan.carried.items()}
        joined = (key for key in results[0] if key not in scan.carried.values())
        return results[-1] | {key: np.hstack([result[key] for result in results[order]]) for key in joined}


def _named_within(stage: Stage) -> set[str]:
    return {name for _, inner in walk({"": stage}) for name in _named_by(inner)}


def _named_by(stage: Stage) -> list[str]:
    match stage:
        case Switch():
            return [stage.mode]
        case Scan():
            return [*stage.sliced, *stage.carried]
        case Network():
            return stage.sources
    return [*reads(stage)]


def finite_rows(vectors: Array) -> Array:
    """Which rows single precision can hold."""
    return np.asarray((np.abs(vectors) <= np.finfo(np.float32).max).all(axis=1))


def _singles(values: tuple[float, ...]) -> Array:
    """Parameters are kept in single precision."""
    largest = np.finfo(np.float32).max
    return np.clip(values, -largest, largest).astype(np.float32).astype(float)


def _runner(network: Network) -> Callable[[Array], Array]:
    from auvdock.networks.runtime import batch_runner  # onnxruntime is slow to import

    return batch_runner(network.data)


def _look_up(table: Table, points: Array) -> Array:
    cell = tuple(
        np.searchsorted(np.array(edges, np.float32), axis.astype(np.float32), side="right")
        for edges, axis in zip(table.edges, points.T, strict=True)
    )
    return np.array(table.rows)[table.choices[cell]]


def _multiply(stage: Product, given: Vectors) -> Array:
    def matrix(name: str, rows: int, columns: int, transposed: bool) -> Array:
        return given[name].reshape(-1, columns, rows).mT if transposed else given[name].reshape(-1, rows, columns)

    left = matrix(stage.left, stage.rows, stage.inner, stage.left_transposed)
    right = matrix(stage.right, stage.inner, stage.columns, stage.transposed)
    with np.errstate(all="ignore"):
        product = (left @ right).reshape(-1, stage.rows * stage.columns)
    return np.asarray(product + given[stage.plus] if stage.plus else product)


def _divide(stage: Solve, given: Vectors) -> Array:
    """A matrix that is singular gives NaN, and so a fault."""
    matrix = given[stage.matrix].reshape(-1, stage.size, stage.size)
    with np.errstate(all="ignore"):
        regular = (np.abs(np.linalg.det(matrix)) > 0)[:, None, None]
    left = given[stage.left].reshape(-1, stage.rows, stage.size)
    solved = np.linalg.solve(np.where(regular, matrix.mT, np.eye(stage.size)), left.mT).mT
    return np.where(regular, solved, np.nan).reshape(-1, stage.rows * stage.size)


def _multiply_symmetric(stage: SymmetricProduct, given: Vectors) -> Array:
    left, (rows, cols) = given[stage.left].reshape(-1, stage.rows, stage.size), np.triu_indices(stage.size)
    matrix = np.empty((len(left), stage.size, stage.size))
    matrix[:, rows, cols] = matrix[:, cols, rows] = given[stage.matrix]
    with np.errstate(all="ignore"):
        product = left @ matrix
        odd = ~np.isfinite(matrix).all(axis=(1, 2))  # a zero is skipped, so it makes no NaN of those
        product[odd] = np.where(left[odd, ..., None] != 0, left[odd, ..., None] * matrix[odd, None], 0).sum(axis=2)
    return np.asarray(product.reshape(-1, stage.rows * stage.size))


def _downdate(stage: Downdate, given: Vectors) -> Array:
    rows, cols = np.triu_indices(stage.size)
    result = given[stage.matrix] * np.where(rows == cols, stage.margin, 1)
    if stage.rank:
        left, right = (given[name].reshape(-1, stage.rank, stage.size) for name in (stage.left, stage.right))
        with np.errstate(all="ignore"):
            result -= (left.mT @ right)[:, rows, cols]
    return np.asarray(result)
