"""The names `gym:…` and `py:…`: what each says, and the Python object that it stands for."""

from __future__ import annotations

import ast
import contextlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exactvat.errors import InputError, quoted

GYM, PY = "gym:", "py:"
_FORMS = {GYM: "gym:ID or gym:MODULE:ID", PY: "py:FILE.py:NAME or py:MODULE:NAME"}
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|.""", re.DOTALL)


def is_program(name: str | os.PathLike[str]) -> bool:
    return isinstance(name, str) and name.startswith((GYM, PY))


def without_folders(source: str) -> str:
    """What reports and certificates call a file or a program.

    >>> without_folders("py:src/coin.py:Coin,odds=1/3"), without_folders("gym:games/Coin-v0,odds=1/3")
    ('coin.py:Coin,odds=1/3', 'gym:games/Coin-v0,odds=1/3')
    """
    if not is_program(source):
        return Path(source).name
    head = PY + (ProgramName.of(source).file or "")
    return Path(head).name + source.removeprefix(head) if source.startswith(head) else source


@dataclass(frozen=True)
class ProgramName:
    scheme: str
    place: str
    """A file or a module. For Gymnasium it may be empty."""
    name: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    written_arguments: str

    @classmethod
    def of(cls, text: str) -> ProgramName:
        """Nothing is imported or run.

        >>> name = ProgramName.of('gym:FrozenLake-v1,desc=["SF","HG"],is_slippery=false,map_name=8x8')
        >>> name.name, name.keywords
        ('FrozenLake-v1', {'desc': ['SF', 'HG'], 'is_slippery': False, 'map_name': '8x8'})
        """
        scheme = GYM if text.startswith(GYM) else PY
        head, *pieces = _split_at_commas(text.removeprefix(scheme))
        place, _, name = head.rpartition(":")
        named = [re.fullmatch(r"\s*([^\W\d]\w*)\s*=(.*)", piece, re.DOTALL) for piece in pieces]
        if not name.strip() or (not place if scheme == PY else None in named) or not all(map(str.strip, pieces)):
            raise InputError(f"expected {_FORMS[scheme]}, and perhaps ,argument=value; found {quoted(text)}")
        keywords = {match[1]: _literal(match[2]) for match in named if match}
        arguments = tuple(_literal(piece) for piece, match in zip(pieces, named, strict=True) if not match)
        if len(keywords) + len(arguments) < len(pieces):
            raise InputError("an argument is given twice")
        return cls(scheme, place, name.strip(), arguments, keywords, ",".join(pieces))

    @property
    def file(self) -> str | None:
        return self.place if self.place.lower().endswith(".py") else None

    @property
    def runs_named_code(self) -> bool:
        """Whether it names code to import, and not only an environment that Gymnasium has."""
        return bool(self.place)


def _split_at_commas(text: str) -> list[str]:
    """At those outside brackets and quotes."""
    pieces, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in "([{") - (token in ")]}") if len(pieces) > 1 else 0
        if token == "," and not depth:
            pieces.append("")
        else:
            pieces[-1] += token
    if depth:
        raise InputError(f"the brackets do not match in {quoted(pieces[-1])}")
    return pieces


def _literal(text: str) -> Any:
    """As Python or JSON writes a value, or else the bare text."""
    for parse in (ast.literal_eval, json.loads):
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):  # too deeply nested
            return parse(text.strip())
    if text.strip().startswith(("(", "[", "{", "'", '"')):
        raise InputError(f"{quoted(text)} is not a literal; put text inside it in quotes")
    return text.strip()
