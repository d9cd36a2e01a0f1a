"""Compressed files. Storm's own samples are sometimes a tar archive of one file."""

from __future__ import annotations

import importlib
import io
import itertools
import lzma
import tarfile
import zlib

from exactvat.errors import InputError, abridged
from exactvat.sources.common.limits import MAX_BYTES

_MAX_MEMBERS = 100
"""Of a tar archive. A negative size can send `tarfile` round the same members for ever."""
_UNREADABLE = OSError, EOFError, IndexError, OverflowError, ValueError, zlib.error, lzma.LZMAError, tarfile.TarError


def unpacked(data: bytes, module: str) -> bytes:
    try:
        with importlib.import_module(module).open(io.BytesIO(data)) as file, io.BytesIO() as content:
            while piece := file.read(2**20):  # one read would reserve the whole limit, even for a small file
                if content.tell() + len(piece) > MAX_BYTES:
                    raise InputError(f"it unpacks to more than the limit of {MAX_BYTES:,} bytes")
                content.write(piece)
            data = content.getvalue()
        return _only_member(data) if data[257:262] == b"ustar" else data
    except InputError:
        raise
    except _UNREADABLE as error:
        raise InputError(f"it cannot be unpacked: {abridged(str(error), 200)}") from None


def _only_member(data: bytes) -> bytes:
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        if len(members := list(itertools.islice(archive, _MAX_MEMBERS + 1))) > _MAX_MEMBERS:
            raise InputError(f"the archive must hold one model, and has more than {_MAX_MEMBERS} entries")
        members = [m for m in members if m.isfile() and not m.name.rpartition("/")[2].startswith("._")]
        if len(members) != 1 or (inner := archive.extractfile(members[0])) is None:
            raise InputError(f"the archive must hold one model, and holds {len(members)} files")
        if members[0].size > len(data):
            raise InputError("the archive's file is cut short, or sparse")
        return inner.read()
