"""What a certificate records of the code that ran."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.metadata
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from exactvat.model.execution.run import is_installed


def record_of(modules_by_file: Mapping[str, str | None]) -> dict[str, dict[str, str]]:
    """The hash of each source file, and the version of each package that those belong to."""
    hashes, versions = {}, {"python": "{}.{}".format(*sys.version_info), "numpy": np.__version__}
    for file, module in modules_by_file.items():
        with contextlib.suppress(OSError):  # generated code has no file
            hashes[module or Path(file).name] = hashlib.sha256(Path(file).read_bytes()).hexdigest()
        package = (module or "").partition(".")[0]
        if package not in versions and (version := _version(package, file)):
            versions[package] = version
    return {"packages": dict(sorted(versions.items())), "files": dict(sorted(hashes.items()))}


def _version(package: str, file: str) -> str | None:
    if version := getattr(sys.modules.get(package), "__version__", None):
        return str(version)
    with contextlib.suppress(importlib.metadata.PackageNotFoundError, ValueError):
        return importlib.metadata.version(package) if is_installed({"__file__": file}) else None
    return None
