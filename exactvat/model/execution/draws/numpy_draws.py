"""`numpy.random` in both styles: generators, and the functions of the module."""

from __future__ import annotations

import copy
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from exactvat.errors import InputError
from exactvat.exact.numbers.weights import ONE, Weight
from exactvat.model.building.python_numbers import to_probability, to_row
from exactvat.model.execution.draws import choices, identifiers
from exactvat.model.execution.draws.arrays import Uniforms, floats
from exactvat.model.execution.draws.standard import COPY_PROBLEM, REAL, takes_seed
from exactvat.model.execution.draws.uniform import DTYPE_REMARK, as_python_number, uniform
from exactvat.model.execution.run import MAX_RUNS, THREAD, Run

Generator, RandomState, BitGenerator = np.random.Generator, np.random.RandomState, np.random.BitGenerator
_WHOLE = {int, np.int64}


def _filled(run: Run, draw: Callable[..., Any], size: Any, dtype: Any, *arguments: Any) -> Any:
    """One draw, or an array of them, with the arguments broadcast as numpy does."""
    if size is None and not any(isinstance(argument, np.ndarray | list | tuple) for argument in arguments):
        value = draw(*arguments)
        return value if dtype is object or type(value) is identifiers.OpaqueNumber else dtype(value)
    if dtype is object:
        run.machine.remarks[DTYPE_REMARK] = None
    result = np.empty(np.broadcast_shapes(*map(np.shape, arguments)) if size is None else size, dtype)
    arrays = [np.broadcast_to(argument, result.shape) for argument in arguments]
    for index in np.ndindex(result.shape):
        if type(value := draw(*(array[index] for array in arrays))) is identifiers.OpaqueNumber:
            run.check_size("this draw", 2**identifiers.FEWEST_BITS)
        result[index] = value
    return result


def _random(run: Run, size: Any = None, dtype: Any = None) -> Any:
    if size is None:
        return uniform(run)
    kind = np.dtype(dtype).type
    return floats(_filled(run, lambda: uniform(run, kind), size, object), kind)


def _uniform(run: Run, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    drawn = _filled(run, lambda low, high: uniform(run, np.float64) * (high - low) + low, size, object, low, high)
    if type(drawn) is np.ndarray:
        return floats(drawn, np.float64) if drawn.ndim or size is not None else as_python_number(drawn[()])
    return float(drawn) if type(drawn) is np.float64 else as_python_number(drawn)


def _integers(run: Run, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: Any = 0) -> Any:
    low, high = (0, low) if high is None else (low, high)
    is_simple = size is None and dtype is np.int64 and type(low) in _WHOLE and type(high) in _WHOLE
    if is_simple and 0 < (count := int(high) + endpoint - int(low)) <= MAX_RUNS:
        return np.int64(int(low) + run.choose(count))

    def draw(low: Any, high: Any) -> Any:
        count = int(high) + endpoint - int(low)
        return identifiers.below(run, count) + int(low) if low else identifiers.below(run, count)

    kind = dtype if dtype in (int, bool) else np.dtype(dtype).type
    return _filled(run, draw, size, kind, low, high)


def _choice(run: Run, a: Any, size: Any = None, replace: bool = True, p: Any = None, **unused: Any) -> Any:
    if unused.get("axis") or not unused.get("shuffle", True):
        run.refuse("a choice with axis= or shuffle= is not supported; leave those out")
    options = np.asarray(a)
    if counted := options.ndim == 0:
        run.check_size("this choice", int(a))
    left: Any = range(int(a)) if counted else _comparable(options)
    if size is None and p is None and left:
        return choices.position(run, left) if counted else options[choices.position(run, left)]
    shares = None if p is None else to_row(list(np.asarray(p)))[0]
    count = 1 if size is None else math.prod(np.atleast_1d(size).tolist())
    positions, picks = range(len(left)), list[int]()
    for _ in range(count):
        picks.append(positions[i := choices.weighted_position(run, shares) if shares else choices.position(run, left)])
        if not replace:
            left, positions, shares = (x and [*x[:i], *x[i + 1 :]] for x in (left, positions, shares))  # type: ignore
    where = picks[0] if size is None else np.array(picks, np.int64).reshape(size)
    return where if counted else options[where]


def _comparable(array: Any) -> list[Any]:
    """Its rows, in a form in which equal ones are merged."""
    return array.tolist() if array.ndim == 1 else [np.ndarray.tobytes(row) for row in array]


def _permutation(run: Run, x: Any) -> Any:
    array = np.arange(x) if isinstance(x, int | np.integer) else np.asarray(x)
    return array[choices.shuffled_positions(run, _comparable(array))]


def _shuffle(run: Run, x: Any) -> None:
    if isinstance(x, np.ndarray) and type(x) not in (np.ndarray, Uniforms):
        run.refuse(f"a {type(x).__name__} may hold more than its entries; index it with permutation(len(x)) instead")
    x[:] = _permutation(run, x) if isinstance(x, np.ndarray) else [x[i] for i in choices.shuffled_positions(run, x)]


def _successes(run: Run, n: Any, p: Weight) -> int:
    n = int(n)
    if n > 1_000:
        run.give_up(f"a binomial draw has {n:,} trials", "use fewer")
    return choices.weighted_position(run, [p**k * (ONE - p) ** (n - k) * math.comb(n, k) for k in range(n + 1)])


def _binomial(run: Run, n: Any, p: Any, size: Any = None) -> Any:
    return _filled(run, lambda n, p: _successes(run, n, to_row([p, 1 - p])[0][0]), size, int, n, p)


def _multinomial(run: Run, n: int, pvals: Any, size: Any = None) -> Any:
    if np.ndim(n) or np.ndim(pvals) != 1:
        run.refuse("a multinomial draw with several n or rows of pvals is not supported; draw once for each")
    if size is not None:
        shape = np.broadcast_shapes(size)
        rows = [_multinomial(run, n, pvals) for _ in range(math.prod(shape))]
        return np.array(rows, np.int64).reshape(*shape, len(pvals))
    counts, rest = list[int](), ONE
    for p in map(to_probability, pvals[:-1]):  # numpy gives the last whatever the others leave
        counts.append(_successes(run, n - sum(counts), min(p / rest, ONE)) if rest > 0 else 0)  # type: ignore
        rest -= p  # type: ignore[assignment]
    return np.array([*counts, n - sum(counts)])


def _unsupported(name: str, run: Run, *_: object, **__: object) -> None:
    run.refuse(f"numpy's {name}() has no exact finite law here; draw with choice(), integers() or a compared random()")


def _copied(run: Run, *_: object, **__: object) -> None:
    run.refuse(COPY_PROBLEM)


def _seed(run: Run, seed: Any = None) -> None:
    takes_seed(run, seed, shared=True)


_IDEAL: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("random", "random_sample", "ranf", "sample"), _random),
    **dict.fromkeys(("get_state", "set_state", "__reduce__", "__reduce_ex__", "get_bit_generator"), _copied),
    "rand": lambda run, *shape: _random(run, shape or None),
    "uniform": _uniform,
    "integers": _integers,
    "randint": lambda run, low, high=None, size=None, dtype=int: _integers(run, low, high, size, dtype),
    "choice": _choice,
    "permutation": _permutation,
    "shuffle": _shuffle,
    "binomial": _binomial,
    "multinomial": _multinomial,
    "bytes": identifiers.random_bytes,
    "seed": _seed,
    "spawn": lambda run, n_children: [FRESH[Generator]] * n_children,
}


_SPARE: dict[type, Any] = {base: base(np.random.PCG64(0)) for base in (Generator, RandomState)}
_NOT_TRIED = {"seed", "spawn", "shuffle", "bytes", *(name for name, x in _IDEAL.items() if x is _copied)}


def _ideal(name: str, style: type) -> Callable[..., Any]:
    ideal = _IDEAL.get(name) or functools.partial(_unsupported, name)
    real = getattr(_SPARE[style], name, None) if name in _IDEAL and name not in _NOT_TRIED else None

    def draw(run: Run, *arguments: Any, **keywords: Any) -> Any:
        # A real generator goes first. It raises what the code would really meet, and shows the form of the result.
        is_tried = real and (keywords or (arguments and not _is_plainly_right(name, arguments)))
        sample = real(*arguments, **keywords) if real and is_tried else None
        try:
            result = ideal(run, *arguments, **keywords)
        except (TypeError, InputError) as error:  # numpy may take these arguments, so the code must not catch this
            run.refuse(f"numpy's {name}() cannot be answered with these arguments ({error}); use its plainest form")
        return _in_the_form_of(sample, result) if is_tried else result

    return draw


def _is_plainly_right(name: str, arguments: tuple[Any, ...]) -> bool:
    """A range, or a list of integers to choose from. These are so common that to try them would be slow."""
    if name == "choice" and len(arguments) == 1 and type(options := arguments[0]) is list:
        return bool(options) and _WHOLE.issuperset(map(type, options))
    if name != "integers" or len(arguments) > 2 or not _WHOLE.issuperset(map(type, arguments)):
        return False
    low, high = (0, *arguments)[-2:]
    return bool(-(2**62) < low < high < 2**62)


def _in_the_form_of(sample: Any, result: Any) -> Any:
    """An array without axes and a number are easily confused."""
    if type(sample) is np.ndarray and not sample.ndim and not isinstance(result, np.ndarray):
        return np.array(result, sample.dtype)
    if type(result) is np.ndarray and not result.ndim and type(sample) is not np.ndarray:
        return type(sample)(result[()]) if result.dtype != object else result[()]
    return result


def _deep_copy(generator: Any, memo: Any) -> Any:
    return _COPIES[type(generator).__base__] if THREAD.run else copy.deepcopy(generator.real, memo)


def _ideal_class(base: type) -> Any:
    """A subclass, so that `isinstance` holds. Outside a run, each method is that of its `real` generator."""

    def method(name: str) -> Callable[..., Any]:
        ideal = _ideal(name, base)

        def call(self: Any, *arguments: Any, **keywords: Any) -> Any:
            if (run := THREAD.run) and self in _COPIES.values():
                _copied(run)
            if run and name == "random" and not arguments and not keywords:  # the commonest draw of all
                return uniform(run)
            return ideal(run, *arguments, **keywords) if run else getattr(self.real, name)(*arguments, **keywords)

        return call

    names = [name for name in vars(base) if name[0] != "_" and callable(getattr(base, name))]
    members: dict[str, Any] = {name: method(name) for name in (*names, "__reduce_ex__")}
    members["bit_generator"] = property(lambda self: _copied(THREAD.run) if THREAD.run else self.real.bit_generator)
    members["__deepcopy__"] = _deep_copy
    return type(base.__name__, (base,), members | {"__module__": __name__})


IDEAL_CLASSES = {base: _ideal_class(base) for base in (Generator, RandomState)}


def ideal_generator(real: Any) -> Any:
    generator = IDEAL_CLASSES[type(real)](np.random.PCG64(0))
    generator.real = real
    return generator


FRESH: dict[type, Any] = {base: ideal_generator(base(np.random.PCG64(0))) for base in IDEAL_CLASSES}
"""Ideal generators have no state, so one of each style serves for all that the code makes."""
_COPIES: dict[Any, Any] = {base: ideal_generator(base(np.random.PCG64(0))) for base in IDEAL_CLASSES}
"""A copy would repeat the draws of its original. So it may be kept, as Gymnasium's spaces do, but never used."""


def _new_generator(style: type, run: Run, seed: Any = None) -> Any:
    if type(seed) in IDEAL_CLASSES.values():
        return seed
    inner = seed.seed_seq if isinstance(seed, BitGenerator) else seed
    entropy = getattr(inner, "entropy", inner)
    if not takes_seed(run, entropy):
        return FRESH[style]
    run.seeded[id(seed)] = seed
    return REAL


def patches() -> Iterator[tuple[Any, str, Callable[..., Any]]]:
    for name in (*vars(RandomState), "ranf", "sample", "get_bit_generator"):
        if name[0] != "_" and hasattr(np.random, name):
            yield np.random, name, _ideal(name, RandomState)
    for name, style in (("default_rng", Generator), ("Generator", Generator), ("RandomState", RandomState)):
        yield np.random, name, functools.partial(_new_generator, style)
    # A seed sequence without a seed takes its entropy from here.
    yield np.random.bit_generator, "randbits", lambda run, k: int.__int__(identifiers.below(run, 2**k))
