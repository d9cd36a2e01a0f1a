"""Decide exactly whether two world models can be told apart, with a certificate.

The public names are listed in `__init__.pyi`. Each is imported on first use, so a command pays only for what it needs.
"""

from typing import Any

import lazy_loader

from exactvat import notebooks

_attribute, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version(__name__)
    return _attribute(name)


def _diagram_of(model: Any) -> str | None:
    from exactvat.pictures.diagrams import small_svg

    return small_svg(model)


notebooks.diagram_of = _diagram_of
