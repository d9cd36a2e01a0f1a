"""The grammar of Cassandra's `.pomdp` format: from text to a header and a list of entries."""

from __future__ import annotations

import functools
import itertools
import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from flint import fmpq

from exactvat.errors import InputError, quoted
from exactvat.exact.numbers.expressions import DECIMAL, parse_decimal, parse_fraction
from exactvat.exact.numbers.rounding import Literal
from exactvat.model.names import numbered, unknown_name
from exactvat.sources.common.limits import MAX_ROWS

ANY = -1

_HEADERS = ("discount", "values", "states", "actions", "observations", "start")
_AXES = {
    "T": ("action", "state", "state"),
    "O": ("action", "state", "observation"),
    "OO": ("action", "state", "state", "observation"),
    "R": ("action", "state", "state", "observation"),
}
_END = ""
_LINE_BREAK = r"\r\n?|\n"
_FIRST_ENTRY = re.compile(r"(?<!\S)(?:T|OO?|R)\s+:|\Z")
_SEAM = re.compile(r"(?<=^\*)(?=.)|(?<=[0-9.])(?=[-+])")
"""Where a word that is no name falls into two tokens, as `*-1` and `0-1` do."""


class Entry(NamedTuple):
    """A `T`, `O`, `OO` or `R` statement. `values` fill the axes that `cell` leaves open, or are a keyword."""

    cell: tuple[int, ...]
    values: list[int] | str
    position: int


@dataclass
class Axis:
    names: list[str]
    numbers: dict[str, int]
    """By name, by index and by wildcard."""


@dataclass
class Statements:
    axes: dict[str, Axis] = field(default_factory=dict)
    discount: fmpq | None = None
    costs: bool = False
    start: Entry | None = None
    """Its `cell` holds the states of a uniform start, if it is no vector."""
    entries: dict[str, list[Entry]] = field(default_factory=lambda: {"T": [], "O": [], "R": []})
    literals: list[Literal] = field(default_factory=list)
    """Entries hold positions in this list."""


def _tokenised(text: str) -> tuple[str, list[str]]:
    """The text with white space between its tokens and nowhere else, and those tokens. Line numbers are kept.

    To pomdp-solve a sign and `*` are tokens of their own. Words of the header are names, and stay as they are.
    """
    words, first_entry = text.split(), next(_FIRST_ENTRY.finditer(text)).start()
    undeclared = set(words) - (names := set(text[:first_entry].split()))
    signed = (word for word in undeclared if "-" in word or "+" in word or "*" in word)
    apart = {word: word.replace("+", " +") if word[0].isalpha() else _SEAM.sub(" ", word) for word in signed}
    if not undeclared & {"-", "+"} and all(word == parts for word, parts in apart.items()):
        return text, words
    entries = re.sub(r"\S+", lambda word: apart.get(word[0], word[0]), text[first_entry:])
    entries = re.sub(r"(?<!\S)([-+])(\s+)(?=[0-9.])", lambda x: x[0] if x[1] in names else x[2] + x[1], entries)
    return (text := text[:first_entry] + entries), text.split()


class Parser:
    def __init__(self, data: bytes) -> None:
        # Comments may be in any encoding; a name that is not UTF-8 is refused below.
        text = data.decode("utf-8-sig", errors="replace")
        self._text, words = _tokenised(re.sub("#[^\r\n]*", "", text).replace(":", " : "))
        self.tokens, self.at = [*words, _END, _END, _END], 0
        self.result = Statements()
        self._literal_numbers: dict[str, int] = {}

    def place(self, position: int) -> str:
        tokens = re.finditer(r"\S+", self._text)
        offset = next((t.start() for t in itertools.islice(tokens, position, None)), len(self._text.rstrip()))
        return f"line {1 + len(re.findall(_LINE_BREAK, self._text[:offset]))}"

    @functools.cached_property
    def _line_starts(self) -> set[int]:
        """The positions of the tokens that begin a line."""
        return set(itertools.accumulate(len(line.split()) for line in re.split(_LINE_BREAK, self._text)))

    def error(self, problem: object, position: int | None = None) -> InputError:
        return InputError(f"{self.place(self.at if position is None else position)}: {problem}")

    def unexpected(self, wanted: str) -> InputError:
        token = self.tokens[self.at]
        hint = ""
        if "\ufffd" in token or "\0" in token:
            hint = "; save the file as UTF-8"
        elif re.fullmatch(r"-?[0-9]+,[0-9]+|[0-9.]+[,;]", token):
            hint = "; numbers have a decimal point, and only spaces between them"
        return self.error(f"expected {wanted}, found {quoted(token) if token else 'the end of the file'}{hint}")

    def parse(self) -> Statements:
        headers: dict[str, int] = {}
        while (token := self.tokens[self.at]) != _END:
            if token in _AXES and self.tokens[self.at + 1] == ":":
                self._entries()
            elif (keyword := token.lower()) in _HEADERS and self._at_statement():
                if headers.setdefault(keyword, self.at) != self.at:
                    raise self.error(f"'{keyword}' is given twice; the first is on {self.place(headers[keyword])}")
                self._header(keyword)
            else:
                raise self.unexpected("a statement such as 'states:' or 'T:'")
        self._need_axes()
        if "start" in headers:  # read last, because it may stand before the states
            self.at = headers["start"]
            self._start()
        return self.result

    def _at_statement(self) -> bool:
        token, following, third = self.tokens[self.at : self.at + 3]
        start_list = token.lower() == "start" and following in ("include", "exclude") and third == ":"
        return token == _END or following == ":" or start_list

    def _words(self) -> list[str]:
        """The tokens up to the next statement."""
        begin = self.at
        while not self._at_statement():
            self.at += 1
        return self.tokens[begin : self.at]

    def _header(self, keyword: str) -> None:
        self.at = self.tokens.index(":", self.at) + 1
        if keyword == "start":
            self._words()
        elif keyword == "discount":
            self.result.discount = self.result.literals[self._numbers(1, "the discount", signed=True)[0]].value
        elif keyword == "values":
            if (meaning := self.tokens[self.at].lower().removesuffix("s")) not in ("reward", "cost"):
                raise self.unexpected("'reward' or 'cost'")
            self.result.costs, self.at = meaning == "cost", self.at + 1
        elif any(self.result.entries.values()):
            raise self.error(f"'{keyword}' must come before the first T, O or R statement", self.at - 1)
        else:
            self.result.axes[keyword[:-1]] = self._axis(keyword[:-1])

    def _axis(self, kind: str) -> Axis:
        begin, names = self.at, self._words()
        counted = len(names) == 1 and re.fullmatch("[0-9]+", names[0])
        count = int(names[0].lstrip("0")[:18] or 0) if counted else len(names)
        others = [len(axis.names) for k, axis in self.result.axes.items() if "observation" not in (k, kind)]
        if count * max(others, default=1) > MAX_ROWS:
            raise self.error(f"{count:,} {kind}s are too many; states times actions may be {MAX_ROWS:,}", begin)
        positions = list(map(str, range(count)))
        for i, name in enumerate(() if counted else names):
            bad_count = len(names) == 1 and DECIMAL.fullmatch(name.partition("e")[0])
            if i and name in _HEADERS and begin + i in self._line_starts:
                hint = "if it is a name, put it on the line before"
                raise self.error(f"expected ':' after {quoted(name)}; {hint}", begin + i)
            if name.startswith(("//", "/*", "%", "--", ";")):
                raise self.error(f"found {quoted(name)} among the {kind}s; a comment begins with '#'", begin + i)
            if bad_count or name in ("*", ":") or "\ufffd" in name or name[-1] in ",;":
                self.at = begin + i
                raise self.unexpected(f"a count, or {kind} names with only spaces between them")
        names = positions if counted else names
        try:
            numbers = numbered(names, kind)
        except InputError as error:
            raise self.error(error, begin - 1) from None
        # Indices stay valid beside names, unless some names are numbers themselves.
        if not any(name.isdigit() for name in names):
            numbers.update(zip(positions, itertools.count()))
        return Axis(names, numbers | {"*": ANY})

    def _need_axes(self) -> None:
        for kind in ("state", "action"):
            if kind not in self.result.axes:
                raise self.unexpected(f"'{kind}s:'")

    def _index(self, kind: str) -> int:
        axis, token = self.result.axes[kind], self.tokens[self.at]
        if token in (_END, ":"):
            raise self.unexpected(f"the {kind}")
        if (number := axis.numbers.get(token)) is None:
            raise self.error(unknown_name(kind, token, axis.names))
        self.at += 1
        return number

    def _literal(self, token: str) -> int | None:
        if (number := self._literal_numbers.get(token)) is None:
            try:
                decimal = parse_decimal(token)
                value = decimal[0] if decimal else parse_fraction(token)
            except InputError as error:
                raise self.error(error) from None
            if value is None:
                return None
            number = self._literal_numbers[token] = len(self.result.literals)
            self.result.literals.append(Literal(value, decimal[1] if decimal else None))
        return number

    def _numbers(self, count: int, what: str, signed: bool) -> list[int]:
        numbers: list[int] = []
        for token in self.tokens[self.at : self.at + count]:
            if (number := self._literal(token)) is None:
                raise self.unexpected(what if count == 1 else f"number {len(numbers) + 1:,} of {count:,} for {what}")
            if token[0] == "-" and not signed and self.result.literals[number].value:
                raise self.error(f"the probability {quoted(token)} is negative")
            numbers.append(number)
            self.at += 1
        return numbers

    def _entries(self) -> None:
        """A run of statements with the same keyword."""
        self._need_axes()
        tokens, keyword, axes = self.tokens, self.tokens[self.at], self.result.axes
        kinds = _AXES[keyword]
        if "observation" not in axes:
            if keyword[0] == "O":
                raise self.error(f"'{keyword}:' needs 'observations:' in the header")
            kinds = kinds[:3]
        sizes, lookups = [len(axes[kind].names) for kind in kinds], [axes[kind].numbers for kind in kinds]
        entries = self.result.entries[keyword[0]]
        while tokens[self.at] == keyword and tokens[self.at + 1] == ":":
            position, at, index = self.at, self.at + 1, list[int]()
            for lookup in lookups:
                if tokens[at] != ":":
                    break
                if (number := lookup.get(tokens[at + 1])) is None:
                    self.at = at + 1
                    number = self._index(kinds[len(index)])
                index.append(number)
                at += 2
            else:
                if keyword == "R" and len(kinds) == 3 and tokens[at : at + 2] == [":", "*"]:
                    at += 2
                at += tokens[at] == ":"  # some writers put a colon before the value
            self.at = at
            values = self._values(keyword, sizes[len(index) :])
            if keyword == "O":
                index.insert(1, ANY)  # it is `OO` for every state that the step began in
            entries.append(Entry(tuple(index), values, position))

    def _values(self, keyword: str, open_sizes: list[int]) -> list[int] | str:
        if not open_sizes:
            return self._numbers(1, "a reward" if keyword == "R" else "a probability", keyword == "R")
        if len(open_sizes) > 2:
            raise self.unexpected("':' and a state")
        token, square = self.tokens[self.at].lower(), open_sizes == open_sizes[:1] * 2
        if keyword != "R" and (
            token == "uniform" or (token == "identity" and square) or (token, keyword) == ("reset", "T")
        ):
            self.at += 1
            return token
        shape = "a row" if len(open_sizes) == 1 else "a {} by {} matrix".format(*open_sizes)
        return self._numbers(math.prod(open_sizes), shape, keyword == "R")

    def _start(self) -> None:
        position, size = self.at, len(self.result.axes["state"].names)
        mode = self.tokens[position + 1]
        begin = self.at = self.tokens.index(":", position) + 1
        words, names = self._words(), self.result.axes["state"].numbers
        self.at = begin
        if not words:
            raise self.unexpected("a start distribution")
        if mode == ":" and [word.lower() for word in words] == ["uniform"] and words[0] not in names:
            return
        lone_state = len(words) == 1 and words[0] in names
        if mode == ":" and not lone_state and self._literal(words[0]) is not None:
            self.result.start = Entry((), self._numbers(size, "the start", signed=False), position)
            if len(words) > size:
                raise self.error(f"the start has {len(words):,} probabilities for {size:,} states")
            return
        listed = {self._index("state") for _ in words}
        states = [s for s in range(size) if (s in listed or ANY in listed) != (mode == "exclude")]
        if not states:
            raise self.error("the start excludes every state", position)
        self.result.start = Entry(tuple(states), "uniform", position)
