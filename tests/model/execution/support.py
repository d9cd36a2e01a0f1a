"""Programs from text, and their laws by plain enumeration."""

import itertools
import linecache
import sys
import textwrap
import types
from collections import Counter
from fractions import Fraction

from exactvat.model.execution.machine import Machine, Raised

IMPORTS = (
    "import array, bisect, collections, contextlib, copy, dataclasses, datetime, enum, functools, heapq, io, "
    "itertools, json, logging, math, operator, os, pickle, random, secrets, sys, threading, time, types, typing, "
    "uuid, weakref; import numpy as np\n"
)
_numbers = itertools.count()


def module_of(source, **names):
    """Line 1 of `source` is line 2 of its file."""
    module = types.ModuleType(name := f"program_{next(_numbers)}")
    text = IMPORTS + textwrap.dedent(source).lstrip("\n")
    linecache.cache[f"{name}.py"] = len(text), None, text.splitlines(keepends=True), f"{name}.py"
    vars(module).update(names, __file__=f"{name}.py")
    sys.modules[name] = module
    exec(compile(text, f"{name}.py", "exec"), vars(module))
    return module


def indented(text, levels=1):
    return textwrap.indent(textwrap.dedent(text).strip("\n"), "    " * levels)


def law_of(function):
    """Of what one call returns, and how many runs that took."""
    machine, law = Machine(function), Counter()
    with machine.running():
        for (result, _), p in machine.law(0, lambda held: function(), _result).items():
            law[result] += Fraction(int(p.p), int(p.q))
    return dict(law), machine.runs


def _result(result):
    return type(result.error).__name__ if isinstance(result, Raised) else result


def brute_force(source):
    """The law of `play()`, whose only draws are `random.randrange`, by running it on every list of answers."""

    class NeedsAnswer(BaseException):
        pass

    def randrange(count):
        if (answer := next(answers, None)) is None:
            wanted.append(count)
            raise NeedsAnswer
        return answer

    module, law, pending = module_of(source), Counter(), [((), Fraction(1))]
    module.random = types.SimpleNamespace(randrange=randrange)
    while pending:
        script, p = pending.pop()
        answers, wanted = iter(script), []
        try:
            result = module.play()
        except (NeedsAnswer, Exception) as error:
            result = type(error).__name__
        if wanted:
            pending += [((*script, answer), p / wanted[0]) for answer in range(wanted[0])]
        else:
            law[result] += p
    return dict(law)
