"""The bundle's folder. Each finished piece of work is stored at once, under a key that covers all of its inputs."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import exactvat
from exactvat.certificate.stand_alone import checker_source
from exactvat.errors import InputError
from exactvat.model.native.files import Content, FilePath, read_bytes, reported, write_files
from exactvat.wording import listed

MANIFEST, REPORT, JUNIT, CHECKER, SUITE = "manifest.json", "report.html", "junit.xml", "checker.py", "suite.toml"
CERTIFICATES, RECORDS = "certificates", ".records"


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_name(name: str) -> str:
    """Safe and distinct on any file system."""
    words = "-".join(re.findall("[a-z0-9]+", name.lower()))[:48].strip("-")
    return f"{words or 'claim'}-{sha256(ascii(name).encode())[:8]}.json"


class Folder:
    def __init__(self, path: FilePath) -> None:
        self.path, self.checker = Path(path), checker_source().encode()
        self._release = exactvat.__version__, sha256(self.checker)
        self.hashes: dict[str, str] = {}
        """Of the certificates that were stored or recalled, by name."""

    def open(self) -> None:
        """An earlier run's summaries go first, so that an interrupted run cannot pass for a finished one."""
        with reported(self.path, "write to"):
            if strays := self._strays():
                remedy = "move them, or name a new or empty folder"
                raise InputError(f"{self.path}: this folder holds other files ({listed(strays)}); {remedy}")
            for folder in (RECORDS, CERTIFICATES):
                (self.path / folder).mkdir(parents=True, exist_ok=True)
            for name in (MANIFEST, REPORT, JUNIT):
                (self.path / name).unlink(missing_ok=True)

    def _strays(self) -> list[str]:
        """What no earlier audit wrote here. The checker would refuse a bundle that held it."""
        ours = set[str]()
        if (records := self.path / RECORDS).is_dir():
            ours = {MANIFEST, REPORT, JUNIT, CHECKER, SUITE, CERTIFICATES, RECORDS}
            ours |= {f"{CERTIFICATES}/{record.name}" for record in records.iterdir()}
        present = [*self.path.glob("*"), *self.path.glob(f"{CERTIFICATES}/*")]
        return sorted({path.relative_to(self.path).as_posix() for path in present} - ours)

    def key(self, *inputs: object) -> str:
        return sha256(repr((self._release, inputs)).encode(errors="backslashreplace"))

    def recall(self, name: str, key: str) -> Any:
        """What was stored under this key, if it and its certificate are still whole."""
        try:
            record = json.loads((self.path / RECORDS / name).read_bytes())
            whole = record["seal"] == self._seal(name, key, record["value"], self._certificate(name))
        except (OSError, ValueError, LookupError, TypeError):
            return None
        return record["value"] if whole else None

    def store(self, name: str, key: str, value: Any, certificate: bytes | None = None) -> None:
        record = json.dumps({"seal": self._seal(name, key, value, certificate), "value": value})
        files: dict[FilePath, Content] = {self.path / RECORDS / name: [record]}
        if certificate is None:
            (self.path / CERTIFICATES / name).unlink(missing_ok=True)
        else:
            files[self.path / CERTIFICATES / name] = certificate
        write_files(files)

    def _seal(self, name: str, key: str, value: Any, certificate: bytes | None) -> str:
        self.hashes[name] = "" if certificate is None else sha256(certificate)
        return self.key(key, json.dumps(value), self.hashes[name])

    def _certificate(self, name: str) -> bytes | None:
        path = self.path / CERTIFICATES / name
        return read_bytes(path) if path.exists() else None

    def close(self, kept: Collection[str], files: Mapping[str, Content]) -> None:
        """Remove what earlier runs stored for claims that are gone, and write the summaries."""
        with reported(self.path, "write to"):
            for record in (self.path / RECORDS).iterdir():
                if record.name not in kept:
                    (self.path / CERTIFICATES / record.name).unlink(missing_ok=True)
                    record.unlink()
        write_files({self.path / name: content for name, content in files.items()})
