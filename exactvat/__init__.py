"""Decide exactly whether two world models can be told apart, with a certificate.

The public names are listed in `__init__.pyi`. Each is imported on first use, so a command pays only for what it needs.
"""

import lazy_loader

_attribute, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version(__name__)
    return _attribute(name)
