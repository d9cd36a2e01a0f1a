"""Worlds together with one agent, or a monitor, as plain models about which the usual questions can be asked.

The checker builds the same products from the worlds, the agent and the monitor, on the states that the proof lists.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, cast

from exactvat.certificate.format import Certificate, Proof, source_entry
from exactvat.errors import InputError, UndecidedError
from exactvat.exact.work import DEFAULT_LIMIT, OutOfWorkError, Work
from exactvat.model.base import Model
from exactvat.model.names import Output
from exactvat.model.native.document import flat_document
from exactvat.model.provenance import Provenance
from exactvat.model.systems.agents import Agent, AgentLike, AgentTable, TransducerAgent, is_function
from exactvat.model.systems.monitors import Watch
from exactvat.model.systems.pieces import Listed
from exactvat.model.systems.runs import Product, explored_with
from exactvat.model.systems.system import by_name
from exactvat.model.transducer import Transducer, ordinary
from exactvat.model.world.base import StartAgain, World
from exactvat.theory.comparison.name_matching import Matching
from exactvat.theory.comparison.pair import Pair
from exactvat.theory.comparison.unlisted import as_model, as_programs, listed_within, program_of
from exactvat.theory.core import caveats
from exactvat.theory.core.asking import refuse_parameters
from exactvat.theory.core.decision import out_of_work
from exactvat.theory.core.models_asked import Subject
from exactvat.theory.systems.pairs import Two, corresponding, shows_each_part, with_held_parts
from exactvat.wording import counted, option, option_name, whole_number

MAX_HORIZON = 100_000


@dataclass(frozen=True, eq=False)
class Setting:
    subject: Subject[Model]
    """The worlds, listed as far as needed and with their names matched."""
    parts: Sequence[Transducer]
    """The same before that matching, with the Python values of their outputs."""
    agent: Transducer | AgentTable | None
    steps: float
    limit: int
    watch: Watch | None = None

    @classmethod
    def within(
        cls,
        worlds: Sequence[Model | World],
        horizon: int,
        limit: int,
        agent: AgentLike | None,
        matching: Matching | None = None,
        every_action: bool = False,
    ) -> Setting:
        """For a question whose answer is a number."""
        whole_number(option_name("horizon"), horizon)
        whole_number(option_name("limit"), limit)
        if horizon > MAX_HORIZON:
            raise InputError(f"a horizon of {horizon:,} steps is over the limit of {MAX_HORIZON:,}")
        worlds = with_time_limits(worlds, int(horizon))
        # A lower limit is meant for narrowing an interval.
        setting = cls.of(worlds, int(horizon), max(limit, DEFAULT_LIMIT), agent, matching or {}, every_action)
        refuse_parameters([*setting.subject.parameters, *getattr(setting.agent, "parameters", ())])
        return setting

    @classmethod
    def of(
        cls,
        worlds: Sequence[Model | World],
        steps: float,
        limit: int,
        agent: AgentLike | None,
        matching: Matching,
        every_action: bool = False,
    ) -> Setting:
        """Unless `every_action`, a world is explored only where the agent goes."""
        given = [ordinary(as_model(world), "a question about an agent") for world in worlds]
        steps = max(steps, 1)  # a model needs an output
        actor: Transducer | AgentTable | None = None
        if is_function(agent):
            actor = AgentTable(agent)
        elif agent is not None:
            actor = _all_actions(ordinary(as_model(cast(Model, agent)), "an agent"), steps, limit)
        # The agent goes by the names that matching gives, and those are known only once the worlds are listed.
        if actor is None or every_action or _renames(matching) or len({frozenset(x.actions) for x in given}) > 1:
            parts = [_all_actions(world, steps, limit) for world in given]
        else:
            parts = [_where_it_goes(world, actor, steps, limit) for world in given]
        subject = Pair.matching(*map(by_name, parts), **matching) if parts[1:] else Subject.of(*parts)
        return cls(subject, parts, actor, steps, limit)

    @cached_property
    def products(self) -> list[Product]:
        """One for each world, or none if there is neither an agent nor a monitor."""
        if self.agent is None and self.watch is None:
            return []
        worlds = cast(Sequence[Transducer], self.subject.models)
        with _affordable(self.steps, self.limit) as work:
            agents = [None if self.agent is None else _acting(self.agent, world) for world in worlds]
            return [Product(x, agent, self.watch, self.steps, work) for x, agent in zip(worlds, agents, strict=True)]

    @property
    def exchanges(self) -> dict[Output, tuple[str, Output]]:
        """The worlds' action and output that each output of the products stands for."""
        return {name: step for product in self.products for name, step in product.exchanges.items()}

    @property
    def models(self) -> Sequence[Transducer]:
        """What to ask the question about."""
        return [product.model for product in self.products] or cast(Sequence[Transducer], self.subject.models)

    @property
    def _agent_source(self) -> Provenance:
        assert self.agent
        return self.agent.provenance

    @property
    def who(self) -> str:
        name = self.agent and (self._agent_source.file or self.agent.name)
        return f"the agent {name}" if name else "this agent"

    @property
    def agent_qualifiers(self) -> list[str]:
        own = caveats.source_qualifiers([self._agent_source], [self.who]) if self.agent else ()
        return [f"{phrase} in {self.who}" for phrase in own]

    @property
    def qualifiers(self) -> list[str]:
        return [*caveats.qualifiers(self.subject), *self.agent_qualifiers]

    @property
    def notes(self) -> list[str]:
        """On two outputs that have one name, and that code could tell apart."""
        (ours, theirs), (left, right) = (part.provenance.values for part in self.parts), self.subject.labels
        return [
            f"{left} shows {ours[name].exact_name} where {right} shows {theirs[name].exact_name}. The agent is given "
            "only the name, so here that is no difference."
            for name in sorted(ours.keys() & theirs.keys())
            if ours[name].exact_name != theirs[name].exact_name
        ][:1]

    def certificate(
        self, claim: str, proof: Proof, point: Mapping[str, object] | None = {}, on_products: bool = True
    ) -> Certificate:
        """From a claim about `models`. It gets another name, so that it never passes for one about all agents."""
        if self.products and on_products:
            proof = {"states": [product.states for product in self.products]} | proof
        negation = "not-" * claim.startswith("not-")
        prefix = "agent-" if self.agent else "monitored-" if self.watch else ""
        certificate = self.subject.certificate(negation + prefix + claim.removeprefix(negation), point, proof)
        if self.agent:
            is_table = isinstance(self.agent, AgentTable)
            certificate["models"].append(self.agent.document() if is_table else flat_document(self.agent))  # type: ignore[union-attr, arg-type]
            certificate["sources"].append(source_entry(self._agent_source))
        return certificate


def fields_of(result: Any, **changes: Any) -> dict[str, Any]:
    """For restating a result about the products as one about the worlds."""
    return {own.name: getattr(result, own.name) for own in fields(result)} | changes


def with_time_limits(worlds: Sequence[Model | World], horizon: int | None) -> Sequence[Model]:
    """Of two programs at one place, wherever those could matter. An ending is part of a name, so an agent sees it."""
    models = cast(list[Transducer], list(map(as_model, worlds)))
    if len(models) < 2:
        return models
    if any(program and program.time_limit[0] < math.inf for program in map(program_of, models)):
        return as_programs(models[0], models[1], horizon, info=False)
    if isinstance(models[0], Transducer) and isinstance(models[1], Transducer) and shows_each_part(models[0]):
        given = corresponding(models) or {}
        parts = {name: cast(Two, with_time_limits(pair, horizon)) for name, pair in given.items()}
        if any(parts[name][0] is not pair[0] for name, pair in given.items()):
            return with_held_parts(models, parts)
    return models


def _renames(matching: Matching) -> bool:
    return bool(matching.get("rename")) or matching.get("match", "name") != "name"


def _acting(agent: Transducer | AgentTable, world: Transducer) -> Agent:
    if isinstance(agent, AgentTable):
        return agent.among(world.actions)
    return TransducerAgent(Listed.of(agent), world.actions)


def _all_actions(model: Transducer, steps: float, limit: int) -> Transducer:
    """A system comes back flat."""
    return cast(Transducer, model if steps == math.inf else listed_within([model], int(steps), limit)[0])._unchecked()


def _where_it_goes(world: Transducer, agent: Transducer | AgentTable, steps: float, limit: int) -> Transducer:
    if world._explorer is None:
        return _all_actions(world, steps, limit)
    with _affordable(steps, limit) as work:
        while True:
            with contextlib.suppress(StartAgain):
                return explored_with(world, _acting(agent, world), steps, work)


@contextlib.contextmanager
def _affordable(steps: float, limit: int) -> Any:
    try:
        yield Work(limit)
    except OutOfWorkError:
        span = "all steps" if steps == math.inf else counted(int(steps), "step")
        raise UndecidedError(
            f"the runs of {span} are too many to follow: {out_of_work(limit)}, or choose a shorter {option('horizon')}"
        ) from None
