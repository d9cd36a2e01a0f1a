"""A transducer as a reference for networks: its episodes and its Bayes filter, in batches of float64."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from exactvat.errors import InputError
from exactvat.exact.graphs.graph import Graph, Vector
from exactvat.exact.graphs.walks import word_counts
from exactvat.exact.work import Work
from exactvat.model.base import Model
from exactvat.model.names import Word, parts_of
from exactvat.model.signed_filter import SignedFilter
from exactvat.model.transducer import with_states
from exactvat.model.world.explorer import UNLIMITED
from exactvat.neural.episodes import Episodes
from exactvat.wording import listed, model_option

LEAST = 1e-150
"""No positive number is held as less. So no product underflows, and a zero always means impossible."""
MOST_ENTRIES = 2**22
"""Of any array in a batch."""
DRIFT = 1e-9
"""A generalised transducer's law that is further than this from being one is worked out again, exactly."""


class Reference:
    """A step is numbered action × len(outputs) + output.

    A generalised transducer's sums can cancel, so floats do not tell what is impossible. `exactly` does.
    """

    def __init__(self, model: Model) -> None:
        self.model = model = with_states(model, "a network's reference")
        if model.parameters:
            raise InputError(
                f"a reference needs values for the parameters {listed(model.parameters)}; use {model_option('set')}"
            )
        self.actions, self.outputs, self.size = model.actions, model.outputs, len(model.states)
        self.shape = len(self.actions), len(self.outputs)
        self.rewards = torch.tensor([float(parts_of(y)[1]) for y in self.outputs], dtype=torch.float64)
        self.start = self.dense(model._graph.start_vector())
        self._source, letter, self._target, self._weight = _columns(model._graph)
        self._step = torch.tensor(model._letter_action.astype(np.int64) * self.shape[1] + model._letter_output)[letter]
        width = max(self.size, self.shape[0] * self.shape[1])
        self.batch = max(1, min(8192, MOST_ENTRIES // width))
        self.signed = SignedFilter(model, Work(UNLIMITED)) if model._signed else None
        self._final = _floats(model._graph.final_weights)
        emitted = self._weight * self._final[self._target]
        self._emissions = self._matrix(self._step, self.shape[0] * self.shape[1], slice(None), emitted)
        self._kernels: dict[tuple[int, bool], Tensor] = {}

    def _matrix(self, rows: Tensor, height: int, edges: Tensor | slice, weights: Tensor) -> Tensor:
        places = torch.stack([rows[edges], self._source[edges]])
        return torch.sparse_coo_tensor(places, weights[edges], (height, self.size), check_invariants=False).coalesce()

    def _kernel(self, step: int, seen: bool) -> Tensor:
        """The moves of one step or, if its output was not seen, of one action."""
        if (step, seen) not in self._kernels:
            edges = (self._step if seen else self._step // self.shape[1]) == step
            self._kernels[step, seen] = self._matrix(self._target, self.size, edges, self._weight)
        return self._kernels[step, seen]

    def dense(self, vector: Vector) -> Tensor:
        result = torch.zeros(self.size, dtype=torch.float64)
        result[list(vector)] = _floats(vector.values())
        return result

    def word(self, steps: Iterable[int]) -> Word:
        return tuple((self.actions[a], self.outputs[y]) for a, y in (divmod(int(x), self.shape[1]) for x in steps))

    def laws(self, beliefs: Tensor) -> Tensor:
        """Indexed by belief, action and output."""
        return (self._emissions @ beliefs.T.contiguous()).T.reshape(-1, *self.shape)

    def after(self, beliefs: Tensor, action: Tensor, output: Tensor | None = None) -> Tensor:
        """Each belief after its action, and its output if that was seen."""
        taken, result = action if output is None else action * self.shape[1] + output, beliefs.new_empty(beliefs.shape)
        for step in taken.unique().tolist():
            rows = (taken == step).nonzero()[:, 0]
            result.index_copy_(0, rows, (self._kernel(step, output is not None) @ beliefs[rows].T.contiguous()).T)
        if self.signed:
            return result / (result @ self._final)[:, None]
        result /= result.sum(1, keepdim=True)
        return result.clamp_(min=result.sign().mul_(LEAST))  # in place, since fresh arrays cost more than the sums

    def exactly(self, histories: Tensor) -> tuple[Tensor, Tensor]:
        """Of a generalised transducer: the beliefs after rows of steps, and their laws, rounded only at the end.

        Both are zero after a history that is impossible.
        """
        assert self.signed is not None
        steps = (self.model._letter_action.astype(np.int64) * self.shape[1] + self.model._letter_output).tolist()
        letters, rows = {step: letter for letter, step in enumerate(steps)}, dict[Any, int]()
        beliefs, laws, chosen = np.zeros((len(histories), self.size)), np.zeros((len(histories), *self.shape)), []
        for history in histories.tolist():
            belief, branches = self.signed.along([letters.get(step, -1) for step in history]) or (None, {})
            if belief not in rows:
                row = rows[belief] = len(rows)
                for state, x in self.signed.vector(belief).items() if belief else ():
                    beliefs[row, state] = _float(x)
                for letter, (chance, _) in branches.items():
                    laws[row].flat[steps[letter]] = _float(chance)
            chosen.append(rows[belief])
        return torch.from_numpy(beliefs[chosen]), torch.from_numpy(laws[chosen])

    def _drawn_from_beliefs(self, actions: Tensor) -> Tensor:
        """The outputs of a generalised transducer, which has no hidden state to draw."""
        rows, outputs = torch.arange(len(actions)), torch.zeros_like(actions)
        beliefs = self.start.repeat(len(actions), 1)
        for step, action in enumerate(actions.T):
            laws = self.laws(beliefs)
            if (astray := ~((laws.amin(2) >= -DRIFT) & ((laws.sum(2) - 1).abs() <= DRIFT)).all(1)).any():
                beliefs[astray], laws[astray] = self.exactly((actions * self.shape[1] + outputs)[astray, :step])
            law = laws[rows, action]
            outputs[:, step] = torch.multinomial(law * (law > DRIFT), 1)[:, 0]
            beliefs = self.after(beliefs, action, outputs[:, step])
        return outputs

    @cached_property
    def _lottery(self) -> tuple[Tensor, Tensor, Tensor]:
        """The edges in order of state and action: where each run begins, and the running total of weight."""
        runs, order = (self._source * self.shape[0] + self._step // self.shape[1]).sort(stable=True)
        return (
            order,
            torch.searchsorted(runs, torch.arange(self.size * self.shape[0] + 1)),
            self._weight[order].cumsum(0),
        )

    def episodes(self, count: int, length: int) -> Episodes:
        """Under uniformly random actions."""
        actions = torch.randint(self.shape[0], (count, length))
        if self.signed:
            outputs = self._drawn_from_beliefs(actions)
            return Episodes(actions, outputs, self.rewards[outputs], torch.full_like(outputs, -1))
        order, begins, totals = self._lottery
        state, edges = torch.multinomial(self.start, count, replacement=True), []
        for action in actions.T:
            run = state * self.shape[0] + action
            drawn = torch.searchsorted(totals, run + torch.rand(count, dtype=torch.float64))
            edges.append(order[drawn.clamp(begins[run], begins[run + 1] - 1)])
            state = self._target[edges[-1]]
        taken = torch.stack(edges, 1)
        outputs = self._step[taken] % self.shape[1]
        return Episodes(actions, outputs, self.rewards[outputs], self._target[taken])

    def deepest(self, depth: int, most: int) -> int:
        """The most steps, up to `depth`, whose predictions need no more than `most` histories."""
        totals = itertools.accumulate(word_counts(self.model._graph, most))
        return next((steps for steps, total in zip(range(1, depth), totals, strict=False) if 1 + total > most), depth)


def _float(x: Any) -> float:
    size = max(abs(int(x.p)) / int(x.q), LEAST)
    return size if x > 0 else -size if x else 0.0


def _floats(weights: Iterable[Any]) -> Tensor:
    return torch.tensor(list(map(_float, weights)), dtype=torch.float64)


def _columns(graph: Graph) -> tuple[Tensor, ...]:
    source, letter, target, weight = (torch.tensor(column, dtype=torch.int64) for column in graph.edges)
    return source, letter, target, _floats(graph.table.values)[weight]
