"""DOT text as a Graphviz graph. Graphviz ends the process when memory runs out, so sizes are checked first."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import tempfile
from collections import Counter
from typing import Any

from exactvat.errors import InputError, quoted
from exactvat.exact.numbers.expressions import MAX_DEPTH

MAX_ATTRIBUTES = 200
"""Every node and edge gets room for every attribute that any of them has."""
MAX_GROUP_EDGES = 1_000_000

_CLOSED = re.compile(r'/\*.*?\*/|"(?:[^"\\]++|\\.)*+"', re.DOTALL)
# What is never closed is one token to the end, or the search for its end would begin again at each later opening.
_TOKEN = re.compile(
    rf'->|-?[\w.]+|//[^\n]*|^#[^\n]*|{_CLOSED.pattern}|<(?:[^<>]++|<[^<>]*+>)*+>|(?:/\*|").*|\S',
    re.DOTALL | re.MULTILINE,
)
_COMMENTS = "//", "/*", "#"
_UTF8 = "utf-8", "utf8"


def _parsed(text: str) -> Any:
    """After a syntax error pygraphviz leaves its copy of the file open, and it crashes once no more can be opened."""
    import pygraphviz

    with tempfile.TemporaryFile() as file:
        file.write(text.encode())
        file.seek(0)
        os.close(copy := os.dup(file.fileno()))  # the next copy gets the same number
        graph = pygraphviz.AGraph(strict=False, directed=True)
        try:
            graph.read(file)
        except pygraphviz.DotError:
            with contextlib.suppress(OSError):
                if os.path.sameopenfile(copy, file.fileno()):
                    os.close(copy)
            raise InputError("Graphviz finds a syntax error, whose line it has printed") from None
    return graph


class Source:
    def __init__(self, data: bytes) -> None:
        self.text = data.decode("utf-8-sig", errors="replace")
        found = _TOKEN.findall(self.text)
        self.tokens: list[str] = [token for token in found if not token.startswith(_COMMENTS)]
        if found and found[-1].startswith(('"', "/*")) and not _CLOSED.fullmatch(last := found[-1]):
            line = 1 + self.text.count("\n") - last.count("\n")
            raise InputError(f"line {line}: {quoted(last[:20])} is never closed. Is the file cut short?")

    def _error(self, problem: str, position: int) -> InputError:
        kept = (m.start() for m in _TOKEN.finditer(self.text) if not m[0].startswith(_COMMENTS))
        line = 1 + self.text.count("\n", 0, next(itertools.islice(kept, position, None)))
        return InputError(f"line {line}: {problem}")

    def graph(self) -> Any:
        tokens = self.tokens
        for at in (at for at, token in enumerate(tokens) if "\ufffd" in token or "\0" in token):
            raise self._error("the text is not UTF-8", at)
        if not tokens or tokens[0].lower() != "digraph":
            hint = "; a strict graph merges parallel edges" * (tokens[:1] == ["strict"])
            raise InputError(f"expected 'digraph', found {quoted(tokens[0]) if tokens else 'nothing'}{hint}")
        if tokens.count("{") != tokens.count("}") or tokens[-1] not in "};":
            raise InputError(f"the braces do not balance: the file ends with {quoted(tokens[-1])}. Is it cut short?")
        self._check_attributes()
        if len(groups := self._groups()) > 2 or "," in tokens:
            self._check_edges(groups)
        graph = _parsed(self.text)
        if (charset := graph.graph_attr.get("charset") or "utf-8").lower() not in _UTF8:
            at = next((at for at, token in enumerate(tokens) if "charset" in token), 0)
            raise self._error(f"the charset is {quoted(charset)}; save the file as UTF-8, without it", at)
        return graph

    def _check_attributes(self) -> None:
        names = set()
        for at in (at for at, token in enumerate(self.tokens) if token == "="):
            names.add(self.tokens[at - 1])
            if len(names) > MAX_ATTRIBUTES:
                raise self._error(f"more than {MAX_ATTRIBUTES} different attributes", at)

    def _groups(self) -> dict[int, int]:
        """At the first and last token of each subgraph, a bound on its nodes."""
        tokens, sizes, opened, named = self.tokens, dict[int, int](), list[int](), Counter[str]()
        for at in (at for at, token in enumerate(tokens) if token in ("{", "}")):
            if tokens[at] == "{":
                if sizes and not opened:
                    raise self._error("the file holds more than one graph", at)
                if len(opened) == MAX_DEPTH:
                    raise self._error(f"more than {MAX_DEPTH} nested braces", at)
                opened.append(at)
                continue
            if not opened:
                raise self._error("the braces do not balance", at)
            first = begin = opened.pop()
            size = at - begin - 1
            if tokens[begin - 1].lower() == "subgraph":
                first -= 1
            elif tokens[begin - 2].lower() == "subgraph":  # it goes on from where one of that name left off
                named[name := tokens[begin - 1].strip('"')] += size
                first, size = begin - 2, named[name]
            sizes[first] = sizes[at] = size
        return sizes

    def _check_edges(self, groups: dict[int, int]) -> None:
        """An arrow between subgraphs or lists joins every node of one to every node of the other."""
        tokens, edges = self.tokens, 0

        def side(at: int, step: int) -> int:
            count = 1
            while 0 < at + step < len(tokens) - 1 and at not in groups and tokens[at + step] in (",", ":", "+"):
                count, at = count + (tokens[at + step] == ","), at + 2 * step
            return max(count, groups.get(at, 1))

        for at in (at for at, token in enumerate(tokens) if token == "->"):
            if (edges := edges + side(at - 1, -1) * side(at + 1, 1) - 1) > MAX_GROUP_EDGES:
                raise self._error(f"arrows between groups of nodes stand for more than {MAX_GROUP_EDGES:,} edges", at)
