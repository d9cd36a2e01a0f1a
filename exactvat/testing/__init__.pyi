import typing  # lazy_loader reads this file, and allows no "from" imports but relative ones

from . import strategies as strategies
from .replaying import replay as replay
from .strategies import bisimilar_pairs as bisimilar_pairs
from .strategies import differing_pairs as differing_pairs
from .strategies import equivalent_pairs as equivalent_pairs
from .strategies import histories as histories
from .strategies import policies as policies
from .strategies import transducers as transducers

# The assertions, which come from the table of questions.
def __getattr__(name: str) -> typing.Callable[..., typing.Any]: ...
