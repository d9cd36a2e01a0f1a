"""Decide exactly whether two world models can be told apart, with a certificate.

Names are imported on first use, so that a command pays only for what it needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exactvat import zoo as zoo
    from exactvat.certificate.format import Certificate as Certificate
    from exactvat.errors import ExactvatError as ExactvatError
    from exactvat.errors import InputError as InputError
    from exactvat.errors import InvalidCertificateError as InvalidCertificateError
    from exactvat.errors import UndecidedError as UndecidedError
    from exactvat.formats import load as load
    from exactvat.formats import save as save
    from exactvat.model.document import from_document as from_document
    from exactvat.model.document import to_document as to_document
    from exactvat.model.names import Rewarded as Rewarded
    from exactvat.model.transducer import Transducer as Transducer
    from exactvat.progress import reporting as reporting
    from exactvat.theory.bisimulation import bisimilar as bisimilar
    from exactvat.theory.decision import Verdict as Verdict
    from exactvat.theory.equivalence import equivalent as equivalent
    from exactvat.theory.quotients import quotient as quotient
    from exactvat.verification import check as check

_HOMES = {
    "Certificate": "certificate.format",
    "ExactvatError": "errors",
    "InputError": "errors",
    "InvalidCertificateError": "errors",
    "Rewarded": "model.names",
    "Transducer": "model.transducer",
    "UndecidedError": "errors",
    "Verdict": "theory.decision",
    "bisimilar": "theory.bisimulation",
    "check": "verification",
    "equivalent": "theory.equivalence",
    "from_document": "model.document",
    "load": "formats",
    "quotient": "theory.quotients",
    "reporting": "progress",
    "save": "formats",
    "to_document": "model.document",
    "zoo": "zoo",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f"{__name__}.{_HOMES[name]}")
    globals()[name] = value = module if name == _HOMES[name] else getattr(module, name)
    return value


def __dir__() -> list[str]:
    return __all__
