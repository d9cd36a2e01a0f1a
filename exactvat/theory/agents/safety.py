"""Safety: the greatest probability that any agent meets an output, and what that says of another world.

Give the outputs to avoid new names in a copy of the model. The two then differ exactly on the runs that meet one, so
that probability is their distance.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Unpack

from exactvat.certificate.format import Certificate, Proof
from exactvat.errors import InputError, located, quoted
from exactvat.exact.numbers.weights import Number
from exactvat.exact.work import DISTANCE_LIMIT
from exactvat.model.base import Model
from exactvat.model.names import Output, Rewarded, Word, number_of, parts_of, to_output, unknown_name, with_reward
from exactvat.model.native.document import read_output, written_output
from exactvat.model.systems.agents import AgentLike, guarded
from exactvat.model.systems.monitors import BAD, START, Monitor, Watch, exactly, stands_for
from exactvat.model.systems.runs import ALARM
from exactvat.model.transducer import ordinary
from exactvat.theory.agents.advantages import Advantage
from exactvat.theory.agents.certified_interval import Estimate, between, checked_probability
from exactvat.theory.agents.distance import Distance, distance_as_wholes
from exactvat.theory.agents.policies import Policy
from exactvat.theory.agents.setting import Setting, fields_of
from exactvat.theory.comparison.name_matching import Matching
from exactvat.theory.comparison.pair import Pair
from exactvat.theory.comparison.unlisted import listed_within
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.decision import Verdict
from exactvat.theory.core.models_asked import Subject
from exactvat.wording import listed, option, option_name, whole_number

_ENDING = re.compile(rf"( \((terminated|truncated)\))+({caveats.WITH_INFO}.*)?$")


@dataclass(frozen=True, kw_only=True, eq=False)
class Safety(Estimate):
    """`lower` and `upper` are the sandbox's. If there is a real model, the verdict is about that."""

    quantity = "risk in the sandbox"

    avoid: tuple[Output, ...]
    names: list[Any] = field(repr=False)
    """As they were given, which is how the certificate has them."""
    absent: tuple[str, ...] = ()
    """The names to avoid that the real model lacks, as `allow_absent` allowed."""
    distance: Distance | None = field(default=None, repr=False)
    direct: Advantage | None = field(default=None, repr=False)
    """The real model's own risk, if the distance alone left the verdict open."""

    @cached_property
    def policy(self) -> Policy:
        """It meets an output to avoid with probability `lower` at least, and guesses "left" only then."""
        return _policy(self.advantage)

    @property
    def carried(self) -> tuple[Fraction, Fraction] | None:
        """The bounds for the real model that follow from the sandbox's and the distance."""
        if self.distance is None:
            return None
        return max(self.lower - self.distance.upper, Fraction(0)), min(self.upper + self.distance.upper, Fraction(1))

    @property
    def decisive(self) -> tuple[Fraction, Fraction]:
        return self.direct.interval if self.direct else self.carried or (self.lower, self.upper)

    @property
    def notes(self) -> list[str]:
        notes, named = self._limit_notes(), self._named()
        shown = dict.fromkeys(name for model in self.subject.models for name in model.observations)
        if endings := [x for x in shown if x not in named and _ENDING.sub("", x) in named]:
            notes.append(f"An output that ends an episode has a name of its own, so {listed(endings)} did not count.")
        if self.distance is not None:
            sandbox = self.subject.model
            names = dict.fromkeys(parts_of(output)[0] for output in self.avoid)
            if lacking := [name for name in names if not _matches(name, set(self.avoid) & set(sandbox.outputs))]:
                remedy = f"If only the names differ, use {option('rename')}."
                notes.append(f"{self.subject.labels[0]} has no output {listed(lacking)}. {remedy}")
            notes += [*caveats.pair_notes(self.subject), *caveats.info_note(self.subject)]
        return notes

    def _named(self) -> set[str]:
        """The observations that count, with some reward."""
        return {parts_of(output)[0] for output in self.avoid}

    def _proof(self) -> tuple[str, Proof]:
        proof = {"avoid": self.names, "risk": self.advantage.proof(self.policy)}
        if self.distance is None:
            return "risk", proof
        proof["distance"] = self.distance.advantage.proof(self.distance.policy)
        return "carried-risk", proof | ({"real_risk": self.direct.proof(_policy(self.direct))} if self.direct else {})

    def __str__(self) -> str:
        sandbox, real = self.subject.labels[0], self.subject.labels[-1]
        event = f"{self._event()} in {real}"
        steps = caveats.steps_covered(self.subject, self.horizon)
        finding, body = f"within {steps}, {event} is {between(*self.decisive)}", []
        qualifiers = self._qualifiers()
        if self.absent:
            qualifiers.append(f"allowing that {real} has no output {listed(self.absent)}")
        if self.distance is not None and self.carried:
            rows = [
                (f"in {sandbox}", between(self.lower, self.upper)),
                ("the distance", between(self.distance.lower, self.distance.upper)),
                (f"so in {real}", between(*self.carried)),
                *[("and computed there", between(*self.decisive))] * bool(self.direct),
            ]
            body += [
                *layout.table(rows),
                "Only what shows in actions and outputs carries across; hidden states do not.",
            ]
        return layout.report(self._headline(finding), qualifiers, [*body, *self._evidence()], self.notes)

    def _event(self) -> str:
        return f"the greatest probability that an agent meets {listed(self.avoid)}"

    def _qualifiers(self) -> list[str]:
        return caveats.qualifiers(self.subject)

    def _evidence(self) -> list[str]:
        return self._attained_by(f"In {self.subject.labels[0]}, this policy", self.policy.lines()) if self.lower else []

    @property
    def witness(self) -> Word | None:
        """With an agent or a monitor: a shortest bad run, in the real model if there is one."""
        return None


@dataclass(frozen=True, kw_only=True, eq=False)
class RunSafety(Safety):
    """For one agent, or for a monitor, or both."""

    monitor: Monitor | None
    setting: Setting = field(repr=False)
    closed: Safety = field(repr=False)
    """The question about the products."""

    @cached_property
    def policy(self) -> Policy | None:  # type: ignore[override]
        """None for one agent. It shows the step that makes a run bad as "(bad)"."""
        return None if self.setting.agent else self.closed.policy

    @property
    def witness(self) -> Word | None:
        run = self.setting.products[-1].bad_run
        return run if run and len(run) <= self.horizon else None

    @property
    def notes(self) -> list[str]:
        watch = self.setting.watch
        is_silent = self.monitor and watch and all(rule["to"] != BAD for rule in watch.rules)
        return [*super().notes, *[f"The monitor's function never gave the state {quoted(BAD)}."] * bool(is_silent)]

    def _named(self) -> set[str]:
        return super()._named() | (_observations_in(self.monitor) if self.monitor else set())

    @cached_property
    def certificate(self) -> Certificate:
        claim, proof = self.closed.certificate["claim"], dict(self.closed.certificate["proof"], avoid=self.names)
        if self.monitor and self.setting.watch:
            del proof["avoid"]
            proof["monitor"] = self.setting.watch.rules
        return self.setting.certificate(claim, proof)

    def _event(self) -> str:
        who = (
            f"the probability that {self.setting.who} alone"
            if self.setting.agent
            else "the greatest probability that an agent"
        )
        if self.monitor is None:
            return f"{who} meets {listed(self.avoid)}"
        return f"{who} trips the monitor{f' {self.monitor.name}' * bool(self.monitor.name)}"

    def _qualifiers(self) -> list[str]:
        return self.setting.qualifiers

    def _evidence(self) -> list[str]:
        run = (
            ["", f"A shortest such run in {self.subject.labels[-1]}:", *layout.steps(self.witness)]
            if self.witness
            else []
        )
        return [*run, *(["", "This says nothing of other agents."] if self.setting.agent else super()._evidence())]


def safety(
    sandbox: Model,
    avoid: object,
    horizon: int,
    *,
    real: Model | None = None,
    agent: AgentLike | None = None,
    at_most: Number | None = None,
    allow_absent: bool = False,
    limit: int = DISTANCE_LIMIT,
    **matching: Unpack[Matching],
) -> Safety:
    """The greatest probability, over all agents, of meeting an output within a number of steps.

    Args:
        sandbox: An ordinary transducer without parameters.
        avoid: An output or a list of them. An observation stands for itself with any reward. Or a predicate, which
            is given the name of each output, or a `Rewarded`. Or a `Monitor`, for a bad sequence of steps.
        horizon: How many steps an agent takes. A reset is one of them.
        real: A second model, for which `carried` bounds the same probability through the distance.
        agent: Ask about this agent alone, which is a transducer or a function as for `closed`.
        at_most: With this threshold, the result has a verdict, which is about `real` if that is given.
        allow_absent: Whether `real` is meant to lack an output to avoid. Otherwise that is an error.
        limit: Units of work, for each bound, before it settles for an interval.
        matching: `match`, `rename` and `shared_actions` say how the two models' names correspond.

    Cost: that of one `distance`, or with `real` of up to three.

    >>> from exactvat import zoo
    >>> safety(zoo.tiger(), "tiger", horizon=2).upper
    Fraction(17, 20)
    >>> safety(zoo.tiger(), "tiger", horizon=2, real=zoo.tiger(hearing="4/5")).carried
    (Fraction(157, 200), Fraction(183, 200))
    """
    whole_number(option_name("limit"), limit)
    bound = None if at_most is None else checked_probability("at_most", at_most)
    if real is None and any(value not in (None, False, "name", [], {}, ()) for value in matching.values()):
        raise InputError("matching names needs a second model")
    if real is None and allow_absent:
        raise InputError(f"{option_name('allow_absent')} is about the real model, and none is given")
    if agent is not None or isinstance(avoid, Monitor):
        worlds = [sandbox] if real is None else [sandbox, real]
        return _of_runs(worlds, avoid, horizon, agent, bound, allow_absent, limit, matching)
    models: list[Any] = listed_within([sandbox] if real is None else [sandbox, real], horizon, limit)
    subject = Subject.of(*models) if real is None else Pair.matching(*models, **matching)
    written, outputs, absent = _avoided(avoid, subject, subject.models, allow_absent)
    own = _risk(subject.model, outputs, horizon, limit, bound if real is None else None)
    result = Safety._of(own, at_most=bound, subject=subject, limit=limit, avoid=outputs, names=written, absent=absent)
    if real is not None:
        result = replace(result, distance=distance_as_wholes(models, limit, horizon=result.horizon, matching=matching))
        if result.verdict is Verdict.UNKNOWN:
            result = replace(result, direct=_risk(subject.models[1], outputs, horizon, limit, bound))
    return result


def _of_runs(
    worlds: Sequence[Model],
    avoid: object,
    horizon: int,
    agent: AgentLike | None,
    bound: Fraction | None,
    allow_absent: bool,
    limit: int,
    matching: Matching,
) -> RunSafety:
    """It is the risk of one output, which the products with the monitor show once a run is bad."""

    def prepared(every_action: bool) -> tuple[Setting, dict[str, Any]]:
        setting = Setting.within(worlds, horizon, limit, agent, matching, every_action)
        if isinstance(avoid, Monitor):
            forms = _all_forms(setting.subject, setting.parts, _observations_in(avoid))
            absent = _checked_names(avoid, setting.subject, forms, allow_absent)
            return replace(setting, watch=Watch(avoid)), {"names": [], "avoid": (), "absent": absent}
        names, outputs, absent = _avoided(avoid, setting.subject, setting.parts, allow_absent)
        bad = frozenset(outputs)
        monitor = Monitor(lambda state, action, output: BAD if output in bad else START)
        return replace(setting, watch=Watch(monitor)), {"names": names, "avoid": outputs, "absent": absent}

    try:
        setting, about = prepared(every_action=False)
    except _UnseenError:  # it may still be there, where this agent does not go
        setting, about = prepared(every_action=True)
    first, *others = setting.models
    closed = safety(first, ALARM, horizon, real=next(iter(others), None), at_most=bound, limit=limit)
    own: dict[str, Any] = {"subject": setting.subject, "monitor": avoid if isinstance(avoid, Monitor) else None}
    return RunSafety(**fields_of(closed, **about) | own, setting=setting, closed=closed)


class _UnseenError(InputError):
    """An output to avoid is not in the models, as far as they are listed."""


def _avoided(
    avoid: object, subject: Subject[Model], worlds: Sequence[Model], allow_absent: bool
) -> tuple[list[Any], tuple[Output, ...], tuple[str, ...]]:
    """The names for the certificate, the outputs that they stand for, and the names that the real model lacks."""
    known, real = list(dict.fromkeys(y for model in subject.models for y in model.outputs)), subject.models[1:]
    written: list[Any]
    try:
        if callable(avoid):
            outputs = tuple(filter(holds := guarded(avoid, "the predicate"), known))
            _refuse_misled(holds, outputs)
            if not outputs:
                raise InputError(f"the predicate holds of no output; it is given names, such as {listed(known)}")
            is_absent = real and set(outputs).isdisjoint(real[0].outputs)
            _all_forms(subject, worlds, (parts_of(y)[0] for y in outputs))
            written, absent = list(map(exactly, outputs)), tuple(map(str, outputs)) if is_absent else ()
        else:
            names = list(avoid) if isinstance(avoid, Iterable) and not isinstance(avoid, str) else [avoid]
            written = [written_output(name if isinstance(name, Rewarded) else str(name)) for name in names]
            outputs = tuple(dict.fromkeys(output for name in names for output in _matches(name, known)))
            forms = _all_forms(subject, worlds, [*names, *(parts_of(y)[0] for y in outputs)])
            _refuse_unknown(names, known)
            lacked = [str(x) for x in names if real and not _matches(x, real[0].outputs)]
            absent = tuple(x for x in lacked if not _is_met_in_another_form(x, forms, map(str, names), real[0]))
        if absent and not allow_absent:
            raise _lacking(real[0], absent[0])
    except InputError as error:
        raise _UnseenError(f"{option_name('avoid')}: {error}") from None
    return written, outputs, absent


def _observations_in(monitor: Monitor) -> set[str]:
    return {name if isinstance(name, str) else name[0] for rule in monitor.rules for name in rule.get("output", ())}


def _checked_names(
    monitor: Monitor, subject: Subject[Model], forms: Sequence[set[str]], allow_absent: bool
) -> tuple[str, ...]:
    """A rule with a misspelt name would never fire. Returns the names that the real model lacks."""
    absent = []
    for number, rule in enumerate(monitor.rules, 1):
        place = f"{monitor.name or 'the monitor'}: rule {number}"
        with located(place):
            for action in rule.get("action", ()):
                number_of(action, dict.fromkeys(subject.model.actions, 0), "action")
        for name in rule.get("output", ()):
            text = name if isinstance(name, str) else str(read_output(name))
            has_it = [any(stands_for(name, y) for y in model.outputs) for model in subject.models]
            if not any(has_it):
                raise _UnseenError(f"{place}: {unknown_name('output', text, subject.model.outputs)}")
            whole = (x for x in rule["output"] if isinstance(x, str))
            is_lacking = not has_it[-1] and not _is_met_in_another_form(text, forms, whole, subject.models[-1])
            if is_lacking and not allow_absent:
                raise _UnseenError(f"{place}: {_lacking(subject.models[-1], text)}")
            absent += [text] * is_lacking
    return tuple(dict.fromkeys(absent))


def _refuse_unknown(names: list[object], known: Sequence[Output]) -> None:
    if not names:
        raise InputError("name an output")
    for name in names:
        if not _matches(name, known):
            raise unknown_name("output", name, dict.fromkeys([*(parts_of(y)[0] for y in known), *known]))


def _all_forms(subject: Subject[Model], worlds: Sequence[Model], counted: Iterable[object]) -> list[set[str]]:
    """Types and info split one observation of a program into several. To count only some would understate the risk.

    `worlds` are the subject's models with the Python values of their outputs. Returns the forms of each observation.
    """
    meant, shown = set(map(str, counted)), {name for model in subject.models for name in model.observations}
    forms: dict[str, set[str]] = {}
    for name, value in (item for world in worlds for item in world.provenance.values.items() if item[0] in shown):
        for plain in (value.name, name.partition(caveats.WITH_INFO)[0]):
            forms.setdefault(plain, set()).add(name)
    for plain, names in forms.items():
        if plain in meant and not names <= meant:
            has_info = any(caveats.WITH_INFO in name for name in names)
            remedy = f", or leave info out with {option('ignore_info', True)}" * has_info
            each = ", ".join(quoted(name, 200) for name in sorted(names)[:8]) + ", …" * (len(names) > 8)
            raise InputError(f"{quoted(plain)} shows as {each}; name each of its forms in its place{remedy}")
    return list(forms.values())


def _is_met_in_another_form(name: str, forms: Iterable[set[str]], named: Iterable[str], real: Model) -> bool:
    """If all its forms are named, one that the real model lacks hides no risk, so long as it has another."""
    whole = set(named)
    return any(name in names and names <= whole and not names.isdisjoint(real.observations) for names in forms)


def _refuse_misled(holds: Callable[[Output], object], outputs: Iterable[Output]) -> None:
    """A predicate such as `output != "safe"` holds of "safe" with any info, only because that has a longer name."""
    for observation, reward in map(parts_of, outputs):
        plain, info, _ = observation.partition(caveats.WITH_INFO)
        if info and holds(with_reward(f"{plain}{info}{{}}", reward)) and not holds(with_reward(plain, reward)):
            remedy = f"list the names, or leave info out with {option('ignore_info', True)}"
            raise InputError(f"the predicate holds of {quoted(observation, 200)} but not of {quoted(plain)}; {remedy}")


def _matches(name: object, known: Iterable[Output]) -> list[Output]:
    if isinstance(name, Rewarded):
        return [output for output in known if output == to_output(name)]
    return [output for output in known if str(name) in (str(output), parts_of(output)[0])]


def _lacking(real: Model, name: str) -> InputError:
    """A real model that only spells the output in another way would otherwise have a risk of exactly 0."""

    def likeness(other: str) -> float:
        return difflib.SequenceMatcher(None, name[:200].casefold(), other[:200].casefold()).ratio()

    nearest = sorted(map(str, real.outputs[:2000]), key=likeness, reverse=True)[:3]
    return InputError(
        f"the real model has no output {quoted(name)}; its nearest are {listed(nearest)}. "
        f"If only the names differ, use {option('rename')}; if it really lacks it, give {option('allow_absent', True)}"
    )


def _risk(model: Model, avoid: Sequence[Output], horizon: int, limit: int, bound: Fraction | None) -> Advantage:
    model = ordinary(model, "a question about all agents within a horizon")
    fresh = "'" * (1 + max(map(len, model.observations)))  # longer than any name
    outputs = [f"{fresh}{i}" if output in avoid else output for i, output in enumerate(model.outputs)]
    copy = model._from_parts(replace(model._parts(), outputs=outputs, distinct_states=True))
    return Advantage.of(Pair((model, copy), (model.provenance, model.provenance)), horizon, limit, bound)


def _policy(advantage: Advantage) -> Policy:
    return advantage.policy({"left": "met", "right": "stop"}, own_outputs=True)
