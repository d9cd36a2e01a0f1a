"""Compressed files. Storm's own samples are sometimes a tar archive of one file."""

from __future__ import annotations

import importlib
import io
import lzma
import tarfile
import zlib

from exactvat.errors import InputError

MAX_BYTES = 2**30


def unpacked(data: bytes, module: str) -> bytes:
    try:
        with importlib.import_module(module).open(io.BytesIO(data)) as file:
            if len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise InputError(f"it unpacks to more than the limit of {MAX_BYTES:,} bytes")
        if data[257:262] != b"ustar":
            return bytes(data)
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            members = [m for m in archive if m.isfile() and not m.name.rpartition("/")[2].startswith("._")]
            if len(members) != 1 or members[0].size > MAX_BYTES or (inner := archive.extractfile(members[0])) is None:
                raise InputError(f"the archive must hold one model, and holds {len(members)} files")
            return inner.read()
    except (OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError) as error:
        raise InputError(f"it cannot be unpacked: {error}") from None
