"""The question `certify`. It reaches torch only through `neural`, which says what to install."""

from __future__ import annotations

from typing import Any

from exactvat import neural
from exactvat.errors import located
from exactvat.theory.core.asking import InputFile


def asked(model: Any, *, weights: InputFile, certificate: str | None = None, **options: Any) -> Any:
    certify = neural.certify
    from exactvat.neural.weights import from_bytes

    data = weights.read()
    with located(weights.name):
        from_bytes(data)
    return certify(data, model, **options)
