"""A learned world model, and how wrong any network is against an exact reference. It needs the extra `torch`."""

import lazy_loader

from exactvat.errors import extra

_attribute, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name in __all__:
        for module in ("torch", "safetensors"):
            extra(module, "torch")
    return _attribute(name)
