"""How a model shows in a notebook. Drawing builds on models, so models cannot import it: the package sets this hook."""

from collections.abc import Callable
from typing import Any

diagram_of: Callable[[Any], str | None]
