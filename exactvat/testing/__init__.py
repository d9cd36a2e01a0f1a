"""Assertions about models, and Hypothesis strategies in `exactvat.testing.strategies` (also found here by name)."""

import lazy_loader

from exactvat.testing.assertions import all_assertions

_strategy, _, _strategies = lazy_loader.attach_stub(__name__, __file__)
__all__ = [*all_assertions(), *_strategies]


def __getattr__(name: str) -> object:
    return all_assertions().get(name) or _strategy(name)


def __dir__() -> list[str]:
    return __all__
