"""Assertions whose failure shows the evidence. An unknown verdict fails too."""

from __future__ import annotations

from typing import Any, TypeVar

from exactvat import neural
from exactvat.exact.numbers.weights import Number
from exactvat.model.base import Model
from exactvat.model.transducer import Transducer
from exactvat.sources.programs.gym import GymSimulator
from exactvat.theory.agents.distance import Distance, distance
from exactvat.theory.comparison.bisimulation import Bisimilarity, bisimilar
from exactvat.theory.comparison.conformance import Conformance, conformance
from exactvat.theory.comparison.equivalence import Equivalence, equivalent
from exactvat.theory.core.decision import Decision, Verdict
from exactvat.theory.time.anticipation import AnticipationFreedom, anticipation_free
from exactvat.theory.time.reversibility import Reversibility, reversible

__tracebackhide__ = True  # pytest then shows the caller's line
Outcome = TypeVar("Outcome", bound=Decision[Any] | Distance)


def _expect(decision: Outcome, verdict: Verdict = Verdict.HOLDS) -> Outcome:
    if decision.verdict is not verdict:
        raise AssertionError(str(decision))
    return decision


def assert_equivalent(left: Model, right: Model, **options: Any) -> Equivalence:
    """Fails with the shortest experiment that tells the models apart."""
    return _expect(equivalent(left, right, **options))


def assert_not_equivalent(left: Model, right: Model, **options: Any) -> Equivalence:
    return _expect(equivalent(left, right, **options), Verdict.FAILS)


def assert_bisimilar(left: Transducer, right: Transducer, **options: Any) -> Bisimilarity:
    return _expect(bisimilar(left, right, **options))


def assert_reversible(model: Transducer, **options: Any) -> Reversibility:
    return _expect(reversible(model, **options))


def assert_anticipation_free(model: Model, **options: Any) -> AnticipationFreedom:
    return _expect(anticipation_free(model, **options))


def assert_crosscheck(network: Any, reference: Any, tolerance: Number, **options: Any) -> Any:
    """Fails with the worst history, or with what the network anticipates. The options are `neural.crosscheck`'s."""
    if not (result := neural.crosscheck(network, reference, tolerance=tolerance, **options)):
        raise AssertionError(result.summary())
    return result


def assert_distance_at_most(
    left: Transducer, right: Transducer, horizon: int, bound: Number, **options: Any
) -> Distance:
    """Fails with the policy that notices more."""
    return _expect(distance(left, right, horizon, at_most=bound, **options))


def assert_conforms(simulator: Any, model: Transducer, **options: Any) -> Conformance:
    """Test a black box against a model, and return what was covered. A pass is not a proof.

    The simulator is a Gymnasium environment, or has `reset(seed)` and `step(action) -> output`. The options are `steps`
    (50,000), `episode_length` (200), `false_alarm` (1e-6), `seed` (0) and `policy` (uniform).
    """
    result = conformance(
        GymSimulator(simulator, model) if hasattr(simulator, "unwrapped") else simulator, model, **options
    )
    if result.failure:
        raise AssertionError(str(result))
    return result
