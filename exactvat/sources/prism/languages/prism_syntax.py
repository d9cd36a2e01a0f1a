"""Parsing PRISM's text by the grammar in `prism.lark`, and turning its expressions into terms."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path
from typing import Any

import lark
from lark.lexer import PatternStr

from exactvat.errors import InputError, located, quoted
from exactvat.model.names import unknown_name
from exactvat.sources.common.limits import bounded_nesting
from exactvat.sources.common.markov import unsupported_kind
from exactvat.sources.prism import terms
from exactvat.sources.prism.limits import WRITING_OUT
from exactvat.sources.prism.terms import Term, apply
from exactvat.wording import counted

_ARGUMENTS = {"floor": 1, "ceil": 1, "round": 1, "pow": 2, "mod": 2, "log": 2, "min": None, "max": None}
_FUNCTION_OF_SIGN = {"^": "pow", "%": "mod"}
_KINDS_OF_TOKEN = {"NAME": "a name", "NUMBER": "a number", "PRIMED": "x'", "QUOTED": "a name in quotes"}
_KINDS_OF_TOKEN |= {"TYPE": "a model type", "$END": "the end"}
_MOST_EXPECTED = 7


def _refuse_type(token: lark.Token) -> lark.Token:
    raise InputError(f"line {token.line}: {unsupported_kind(token)}")


@functools.cache
def _parser() -> lark.Lark:
    grammar = (resources.files(__package__) / "prism.lark").read_text(encoding="utf-8")
    # Another type of model is refused as soon as it is named, since the rest of its text may not fit the grammar.
    callbacks = {"OTHER_TYPE": _refuse_type}
    # Building the tables takes longer than reading most programs. They are a pickle, so they are kept beside the
    # bytecode, and not in lark's default place, the temporary folder, where anyone may write.
    with suppress(OSError):
        (folder := Path(__file__).with_name("__pycache__")).mkdir(exist_ok=True)
    tables = str(folder / "prism.lark.pickle")
    return lark.Lark(grammar, parser="lalr", start=["program", "expression"], lexer_callbacks=callbacks, cache=tables)


def parsed(text: str, start: str) -> Any:
    try:
        return _parser().parse(text, start)
    except lark.UnexpectedCharacters as error:
        problem = "the text is not UTF-8" if error.char == "\ufffd" else f"unexpected {quoted(error.char)}"
        raise InputError(f"line {error.line}, column {error.column}: {problem}") from None
    except lark.UnexpectedToken as error:
        if error.token.type == "$END":
            raise InputError(f"line {error.line}: the text ends too early{_expected(error)}") from None
        found = f"unexpected {quoted(str(error.token))}{_expected(error)}"
        raise InputError(f"line {error.line}, column {error.column}: {found}") from None


def _expected(error: lark.UnexpectedToken) -> str:
    names = set(error.accepts or error.expected) - {"OTHER_TYPE"}
    if "PLUS" in names and "TIMES" in names:
        closing = names & {"SEMICOLON", "RPAR", "RSQB", "COLON", "COMMA", "_ARROW", "_DOTS", "ENDINIT", "$END"}
        return "; expected " + " or ".join(["an operator", *sorted(map(_spelt, closing))])
    return "; expected " + " or ".join(sorted(map(_spelt, names))) if len(names) <= _MOST_EXPECTED else ""


def _spelt(terminal: str) -> str:
    if terminal not in _KINDS_OF_TOKEN and isinstance(pattern := _parser().get_terminal(terminal).pattern, PatternStr):
        return f"'{pattern.value}'"
    return _KINDS_OF_TOKEN[terminal]


def line_of(node: Any) -> str:
    """Where a part of the tree begins, as far as its tokens tell."""
    waiting = [node]
    while not isinstance(found := waiting.pop(), lark.Token):
        waiting += reversed(found.children) if found is not None else ()
    return f"line {found.line}"


@contextmanager
def at(node: Any) -> Iterator[str]:
    with located(place := line_of(node)), bounded_nesting():
        yield place


def term_of(expression: Any, named: Callable[[str], Term], renaming: Mapping[str, str] = {}) -> Term:
    """`named` gives the term for a name. `renaming` is for functions, which a renamed module may swap too."""

    def term(node: Any) -> Term:
        if isinstance(node, lark.Token):
            WRITING_OUT.spend()
            return (terms.decimal(node) if node.type == "NUMBER" else None) or named(str(node))
        match node.data, node.children:
            case "truth", [word]:
                return terms.constant(word == "true")
            case "call", [function, *arguments]:
                return _called(renaming.get(function, str(function)), list(map(term, arguments)))
            case "binary", [left, sign, right]:
                return apply(_FUNCTION_OF_SIGN.get(sign, str(sign)), term(left), term(right))
            case "sum", [first, *rest]:
                pairs = zip(rest[::2], map(term, rest[1::2]), strict=True)
                return apply("+", term(first), *(x if sign == "+" else terms.negative(x) for sign, x in pairs))
            case "negative", [operand]:
                return terms.negative(term(operand))
        operator = {"conjunction": "and", "disjunction": "or"}.get(node.data, str(node.data))
        return apply(operator, *map(term, node.children))

    return term(expression)


def _called(function: str, arguments: list[Term]) -> Term:
    if function not in _ARGUMENTS:
        raise unknown_name("function", function, _ARGUMENTS)
    if (count := _ARGUMENTS[function]) is None and len(arguments) == 1:
        return terms.typed(arguments[0], False)
    if count not in (None, len(arguments)):
        raise InputError(f"{function} takes {counted(count or 0, 'argument')}")
    return apply(function, *arguments)
