"""The bytes of a source, read once, so that its hash and its model cannot disagree. A source may be several files."""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import itertools
import json
import os
import re
import threading
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from exactvat.errors import InputError, located
from exactvat.model.native.document import is_system, parse_json
from exactvat.model.native.files import FilePath, read_bytes, reported
from exactvat.progress import OWN_THREAD
from exactvat.sources.programs.names import ProgramName, is_program
from exactvat.sources.suffixes import READERS, SUFFIXES, suffixes

HASHED_IN_A_THREAD = 1_000_000
"""From so many bytes on, hashing goes on beside the reading."""


class Snapshot:
    """The other files of a source are a system's parts, and those with the suffixes in its reader's `SIBLINGS`."""

    def __init__(self, path: FilePath, root: Snapshot | None = None) -> None:
        self.name, self._hasher = os.fspath(path), hashlib.sha256()
        with located(self.name) if is_program(path) else contextlib.nullcontext():
            self.program = ProgramName.of(self.name) if is_program(path) else None
            if re.fullmatch(r"[\w-]+-v\d+", self.name) and not Path(path).exists():
                raise InputError(
                    f"{self.name}: there is no such file; for Gymnasium's environment, write gym:{self.name}"
                )
            file = self.program.file if self.program else path
            self.data = self.name.encode() if file is None else read_bytes(file)  # a name stands in for a module
        self._others: dict[str, tuple[str, Snapshot]] = {} if root is None else root._others
        """All the further files of the whole source, by their place, each with the name by which it was asked for."""
        self._hashing: threading.Thread | None = None
        if root or self.program or len(self.data) < HASHED_IN_A_THREAD:  # a program's run would suspect a thread
            self._hasher.update(self.data)
        else:
            self._hashing = threading.Thread(target=self._hasher.update, name=OWN_THREAD, args=[self.data])
            self._hashing.start()  # hashlib releases the GIL

    @property
    def sha256(self) -> str:
        """Of a single file, its own. Else that of a JSON list with its own, and each other file's name and hash."""
        self.gather()
        if not self._others:
            return self._own_hash()
        hashes = [self._own_hash(), *([name, other._own_hash()] for name, other in self._others.values())]
        return hashlib.sha256(json.dumps(hashes).encode()).hexdigest()

    def _own_hash(self) -> str:
        if self._hashing:
            self._hashing.join()
        return self._hasher.hexdigest()

    @property
    def has_programs(self) -> bool:
        """Then the hash does not cover all that the model comes from, such as the modules that they import."""
        self.gather()
        return bool(self.program) or any(other.program for _, other in self._others.values())

    def gather(self) -> None:
        """Read all of the source's files. One that cannot be read is left for the reader to complain of."""
        queue, seen = [self], {self}
        for snapshot in queue:
            for name in snapshot._named:
                with contextlib.suppress(InputError):
                    if (other := snapshot.beside(name)) not in seen:
                        seen.add(other)
                        queue.append(other)

    def beside(self, name: str) -> Snapshot:
        """The file or the program that has this name, seen from this file's folder. The hash covers it from now on."""
        self._own_hash()
        folder, path = Path(self.name).parent, cast(FilePath, name)
        if not is_program(name):
            path = folder / name.replace("\\", "/")
            with reported(path, "read"):
                if path.exists() and not path.is_file():  # a pipe or a device would never end
                    raise InputError(f"{path}: it is no plain file")
        elif file := ProgramName.of(name).file:
            path = name.replace(file, str(folder.absolute() / file), 1)
        place = path if isinstance(path, str) else place_of(path)
        if place not in self._others:
            self._others[place] = name, Snapshot(path, self)
        return self._others[place][1]

    def unpacked(self) -> bytes:
        if (compression := suffixes(self.name)[1]) is None:
            data = self.data
        else:
            from exactvat.sources.common.archives import decompressed, unpacked

            is_archive = suffixes(self.name)[0] == "umb"
            data = (decompressed if is_archive else unpacked)(self.data, compression)
        vars(self).setdefault("_may_be_system", _may_be_system(data))  # which spares unpacking it again
        return data

    @cached_property
    def _may_be_system(self) -> bool:
        return _may_be_system(self.unpacked())

    @cached_property
    def system(self) -> dict[str, Any] | None:
        """Its document, if it is a system's."""
        with contextlib.suppress(InputError):
            if not self.program and self._may_be_system and is_system(document := parse_json(self.unpacked())):
                return dict(document)
        return None

    @cached_property
    def siblings(self) -> dict[str, str]:
        """By suffix, the names of the files that there are beside it for its reader."""
        return {} if self.program else siblings_of(self.name)

    @cached_property
    def _named(self) -> list[str]:
        return list(_sources_in(self.system) if self.system else self.siblings.values())


def siblings_of(file: FilePath) -> dict[str, str]:
    """By suffix, the names of the files that a reader takes with this one: m.lab as "lab", and m2.srew as "2.srew"."""
    suffix, compression = suffixes(file)
    if (reader := READERS.get(SUFFIXES.get(suffix, ""))) is None:
        return {}
    module, path, found = importlib.import_module(f"{__package__}.{reader}"), Path(file), dict[str, str]()
    packing = path.suffix if compression else ""
    own = Path(path.name.removesuffix(packing))

    def existing(ending: str) -> list[str]:
        names = f"{own.stem}{ending}{packing}", f"{own.stem}{ending}"
        return [name for name in names if path.with_name(name).is_file()][:1]

    for sibling in getattr(module, "SIBLINGS", ()):
        is_upper = own.suffix.isupper()
        if sibling != suffix and (names := existing(f".{sibling.upper()}") * is_upper + existing(f".{sibling}")):
            found[sibling] = names[0]
    for number in itertools.count(1):
        endings = (f"{number}.{sibling}" for sibling in getattr(module, "NUMBERED_SIBLINGS", ()))
        more = {ending: name for ending in endings for name in existing(ending)}
        if not more or existing(f"{number}{own.suffix}"):  # m1.srew belongs to m1.tra, if there is one
            break
        found |= more
    return found


def place_of(path: FilePath) -> str:
    """The same for all names of a file, unless the file itself is a link: its parts are then beside the link."""
    return str(Path(os.path.realpath(Path(path).parent), Path(path).name))


def _may_be_system(data: bytes) -> bool:
    return data[:64].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1] in (b"{", b"") and (
        b"exactvat.system" in data or b"\0" in data[:4]  # the latter in UTF-16 and UTF-32
    )


def _sources_in(document: dict[str, Any]) -> Iterator[str]:
    from exactvat.model.native.systems import written_parts

    for part in (queue := [document]):
        if is_system(part):
            with contextlib.suppress(InputError):
                queue += written_parts(part)[1].values()
        elif isinstance(name := part.get("file") if isinstance(part, dict) else part, str):
            yield name
