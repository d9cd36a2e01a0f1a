"""One model for each source and options, in all the certificates of a bundle."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .automata import in_digits, is_function
from .distance import plain_number
from .horizons import listed_steps, lists_word
from .kernel.certificates import READING_KEYS, Verified
from .kernel.equivalence import kept
from .kernel.models import TRANSDUCER, Model, Vector
from .kernel.reading import collected, decode, need, output, show, spend
from .runs import AGENT_TABLE, aspects_of_table
from .systems import SYSTEM, written_parts

LONG_NAME = re.compile(r"^['\"]| with info | #\d+$")


class Listing(NamedTuple):
    """A model in a certificate. It is read again from there if it has to be compared by more than its digest."""

    origin: tuple[str, str, bool]  # the source's hash, the suite's options, and whether the reset step is left out
    path: Path
    side: int
    digest: str
    reshaping: str  # if its partner or the matching of names may have changed it: how, and with which partner
    keeps_shape: bool  # whether that changed only names
    is_partial: bool
    is_program: bool


def listings_of(path: Path, certificate: Any, verified: Verified, readings: list[dict[str, Any]]) -> Iterator[Listing]:
    """A certificate could vary the options that it states, so those that change nothing excuse no difference."""
    sources, documents = certificate["sources"], certificate["models"]
    options = {key: value for key, value in certificate["options"].items() if value and value != "name"}
    origins = [(source["sha256"], options_of(source, asked)) for source, asked in zip(sources, readings, strict=False)]
    for side, origin in enumerate(origins):
        source, document = sources[side], documents[side]
        has_equation = any(" == " in text for text in document.get("assume", []))
        shares_equation = len(readings) == 2 and has_equation and bool(document.get("parameters"))
        of_code = is_program(readings[side])
        has_partner = shares_equation or (of_code and "types" in source.get("program", {}).get("compares", ()))
        reshaping = show([options, origins, side]) if options or has_partner else ""
        keeps_shape = "shared_actions" not in options and not shares_equation
        details = path, side, verified.digests[side], reshaping, keeps_shape, bool(source.get("unexplored")), of_code
        # A model without a reset step is the same whether or not that is left out.
        for is_left_out in {bool(source.get("no_first_observation")), "reset" not in document}:
            yield Listing((*origin, is_left_out), *details)


def is_program(asked: dict[str, Any]) -> bool:
    """The suite says so. What a certificate says of itself excuses no difference."""
    return str(asked["file"]).startswith(("py:", "gym:"))


def options_of(source: dict[str, Any], asked: dict[str, Any]) -> str:
    keys = (key for key in ("format", *READING_KEYS.split()) if key != "no_first_observation")
    values = sorted((name, in_digits(plain_number(str(value)))) for name, value in asked.get("set", {}).items())
    # One file holds many programs, and a program shows more to another program than to a file.
    program = [asked["file"], source.get("program", {}).get("compares")] if is_program(asked) else []
    return show([{key: asked[key] for key in keys if asked.get(key)}, values, program])


def verify_listings(listings: list[Listing]) -> None:
    by_origin = defaultdict(list)
    for listing in listings:
        by_origin[listing.origin].append(listing)
    for (sha256, *_), group in by_origin.items():
        agree = len({listing.digest for listing in group}) == 1 or is_function(aspects_of(group))
        need(agree, f"two certificates hold different models for the source with the hash {show(sha256)}")


def aspects_of(group: list[Listing]) -> Iterator[tuple[Any, Any]]:
    """Each aspect that a listing shows of its source, with its value there. Honest listings agree on all of them."""
    partly_listed = {listing.reshaping for listing in group if listing.is_partial}
    models, words, histories = defaultdict(list), defaultdict(list), dict[Any, int]()
    for listing in group:
        spend(10 * len(data := listing.path.read_bytes()))
        certificate = decode(data)
        document, source = certificate["models"][listing.side], certificate["sources"][listing.side]
        if document["format"] == SYSTEM:
            yield from aspects_of_parts(document, source)
            continue
        if document["format"] == AGENT_TABLE:
            yield from aspects_of_table(document, histories)
            continue
        has_parameters = bool(document.get("parameters"))
        yield "kind", (document["format"], has_parameters)
        if not listing.is_partial:
            yield ("digest", listing.reshaping), listing.digest
            if listing.keeps_shape:
                yield "shape", shape_of(document)
        # Positions are those in which outputs were found, so they can differ between two parts of one world.
        is_by_position = certificate["options"].get("match") == "position"
        is_comparable = document["format"] == TRANSDUCER and not has_parameters and not is_by_position
        # A program's output gets a longer name if another has the same short one, which a part may not yet show.
        has_long_names = listing.is_program and any(LONG_NAME.search(output(y)[0]) for y in document["outputs"])
        if listing.reshaping in partly_listed and is_comparable and not has_long_names:
            models[listing.reshaping].append(Model(document, source, 0))
            is_agent = "agent-" in certificate["claim"] and listing.side == len(certificate["models"]) - 1
            words[listing.reshaping].append([] if is_agent else certificate["proof"].get("word", []))
    for reshaping in models:
        yield from (((reshaping, aspect), x) for aspect, x in behaviour_of(models[reshaping], words[reshaping]))


def aspects_of_parts(document: Any, source: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[Any, Any]]:
    """A system's structure, and each part that neither its partner nor the question can have reshaped."""
    if document["format"] == SYSTEM:
        operator, parts = written_parts(document)
        yield ("structure", path), (operator, list(parts))
        for name, part in parts.items():
            yield from aspects_of_parts(part, source.get("parts", {}).get(name, {}), (*path, name))
    elif not source and not any(" == " in text for text in document.get("assume", [])):
        yield ("part", path), document


def shape_of(document: dict[str, Any]) -> list[Any]:
    """The model with positions in place of the names of its actions and observations."""
    action = {name: i for i, name in enumerate(document["actions"])}
    shown = {output(y): (i, output(y)[1]) for i, y in enumerate(document["outputs"])}
    rows = [(s, action[a], shown[output(y)], t, p) for s, a, y, t, p in document.get("transitions", [])]
    entries = [([action[a] for a in x], [shown[output(y)] for y in z], p) for x, z, p in document.get("entries", [])]
    return [sorted(rows), sorted(entries), *map(document.get, ("states", "initial", "final", "reset", "assume"))]


def behaviour_of(models: list[Model], words: list[Any]) -> Iterator[tuple[Any, Any]]:
    """What each model lists of the first steps that some other one lists, and of the witnesses' words."""
    depths, classes = list(map(listed_steps, models)), dict[Any, int]()
    for model, own_depth in zip(models, depths, strict=True):
        yield "actions", set(model.actions)
        for depth in {depth for depth in depths if depth <= own_depth} - {math.inf}:
            yield depth, unfolded(model, int(depth), classes)
        for word in map(model.word, words):
            if lists_word(model, word):
                yield tuple(word), model.value(word)


def unfolded(model: Model, depth: int, classes: dict[Any, int]) -> Vector:
    """The start's law over the `classes` of states that act alike for so many steps. State names play no part."""
    class_of = dict.fromkeys(model.rows, -1)
    for _ in range(depth):
        laws = {s: kept(collected(((x, class_of[t]), p) for (x, t), p in row.items())) for s, row in model.rows.items()}
        class_of = {s: classes.setdefault(frozenset(law.items()), len(classes)) for s, law in laws.items()}
    return collected((class_of[state], p) for state, p in model.start.items())
