"""From the words of a log to the names of a model.

A name that the model has always means itself. Only a step that would be impossible is looked at again, to see whether
it is another way to write an output that is possible there.
"""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from exactvat.errors import InputError, located, quoted
from exactvat.exact.numbers.weights import to_fraction
from exactvat.model.building.python_numbers import to_constant
from exactvat.model.names import NO_ACTION, RESET, Output, numbered, parts_of, unknown_name, with_reward
from exactvat.model.values import written
from exactvat.sources.logs.identifiers import SYMBOL, Identifiers
from exactvat.sources.logs.reading import Logged, check_is_text
from exactvat.sources.logs.spelling import NUMBER, spelling, without_ending
from exactvat.sources.programs.gym import TERMINATED, TRUNCATED
from exactvat.sources.programs.views import ProgramWorld
from exactvat.theory.comparison.tracking import RESET_ACTION, Tracker
from exactvat.wording import listed, model_option, option

_BLANKS = "", "nan", "na", "none", "null"
_RESETS = *_BLANKS, RESET, "reset", "(start)"
_FLAGS: dict[object, bool] = {"True": True, 1: True, "False": False, 0: False}
_DECIMAL_COMMA = re.compile(r"(?![-+]?[1-9]\d{0,2},\d{3}$)[-+]?\d+,\d+([eE][-+]?\d+)?")
"""1,000 may be one or a thousand, so it is left to be refused."""
_HASHED = re.compile(r" #[0-9a-f]{32}\b")


class Pairing(NamedTuple):
    rename: Mapping[str, str]
    observations: Sequence[str] | None
    """The model's, if numbers in the log are positions."""


class _Reading(NamedTuple):
    observation: str
    reward: Fraction | None
    """None if the log gives none."""


class Matcher:
    """It gives the tracker a code for each step of the log, in the order of the reader's codes."""

    def __init__(self, tracker: Tracker, pairing: Pairing) -> None:
        self.tracker, self.model, self.pairing = tracker, tracker.model, pairing
        self._actions = numbered(self.model.actions, "action")
        self.steps: list[tuple[Logged, int, list[_Reading]]] = []
        """By code: the step, the number of its action, and what its output may be, the literal reading first."""
        self.respelt: dict[str, Output] = {}
        self._gives_rewards = self._has_time_limit = False
        self._known, self._contents, self._rewards = 0, dict[str, str](), set[Fraction]()
        """How many of the model's outputs have been looked at; each observation in full; and their rewards."""
        self._action, self._meant = functools.cache(self._find_action), functools.cache(self._find_meant)

    def add(self, step: Logged) -> None:
        check_is_text(*step)
        action, readings = self._action(step.action), self._readings(step)
        self._gives_rewards |= any(reward is not None for _, reward in readings)
        self.steps.append((step, action, readings))
        observation, reward = readings[0]
        self.tracker.new_code(action, with_reward(self._with_ending(observation, step), reward or 0))

    def _has_terminated(self, step: Logged) -> bool | None:
        """None if the log does not say, or the model's outputs do not."""
        return _flag(step.terminated) if step.terminated and self._marks_endings else None

    @functools.cached_property
    def _marks_endings(self) -> bool:
        if isinstance(program := self.model._program, ProgramWorld):
            return program.origin.facts.is_environment
        return self.tracker.explorer is None and any(map(_is_terminated, self.model.observations))

    def _with_ending(self, text: str, step: Logged) -> str:
        return text + TERMINATED * bool(self._has_terminated(step) and text == without_ending(text))

    def shown(self, step: Logged) -> str:
        observation = self._with_ending(step.observation, step)
        return step.whole or (f"{observation}|{step.reward}" if step.reward else observation)

    def _renamed(self, text: str, names: Sequence[str] | None) -> str:
        rename, by_position = self.pairing
        if text not in rename and by_position and names and re.fullmatch(r"\d{1,9}(\.0)?", text.strip()):
            return names[at] if (at := int(float(text))) < len(names) else text
        return rename.get(text, text)

    def _find_action(self, text: str) -> int:
        if (name := self._renamed(text, self.model.actions)) in self._actions:
            return self._actions[name]
        if len(alike := [action for action in self._actions if spelling(action) == spelling(name)]) == 1:
            return self._actions[alike[0]]
        if not name.strip() and self.model.actions == (NO_ACTION,):
            return 0
        if name.strip().casefold() in _RESETS:
            return RESET_ACTION
        remedy = option("match", "position") if NUMBER.fullmatch(name) else option("rename")
        raise InputError(f"{unknown_name('action', name, self._actions)} (if only the names differ, use {remedy})")

    def _readings(self, step: Logged) -> list[_Reading]:
        readings, (before_bar, bar, after_bar) = [], step.observation.rpartition("|")
        if step.whole is not None:
            with contextlib.suppress(InputError):
                readings.append((step.observation, _reward(step.reward)))
            readings.append((step.whole, None))
        else:
            readings.append((step.observation, _reward(step.reward)))
            if bar and step.reward is None:  # as an output with a reward is printed
                with contextlib.suppress(InputError):
                    readings.append((before_bar, _reward(after_bar)))
        keeps_rewards = not self.model.provenance.ignore_rewards
        return [
            _Reading(self._renamed(observation, self.pairing.observations), reward if keeps_rewards else None)
            for observation, reward in readings
        ]

    def meant(self, code: int, possible: tuple[Output, ...], seen: Callable[[], Identifiers]) -> Output | None:
        """The possible output that this step stands for, if there is one. `seen` gives its episode's identifiers."""
        self._look_at_new_outputs()
        step, allowed = self.steps[code][0], " ".join(self._contents[parts_of(y)[0]] for y in possible)
        if not SYMBOL.search(allowed):
            return self._meant(step, possible)
        masked = functools.partial(seen().masked, possible=allowed)
        named = step._replace(observation=masked(step.observation), whole=step.whole and masked(step.whole))
        output, remedy = self._meant(named, possible), "write each as the model does, numbered from 1 in each episode"
        if output is None and seen().is_doubtful:
            raise InputError(f"the identifiers in {quoted(self.shown(step))} fit none of {listed(possible)}; {remedy}")
        if output is not None and (other := seen().other_uuid):
            problem = f"{quoted(other)} is no random UUID (version 4), so `uuid4` cannot give it"
            raise InputError(f"{problem}; if that is no difference to you, {remedy}")
        return output

    def has_identifiers(self, output: Output) -> bool:
        return bool(SYMBOL.search(self._contents[parts_of(output)[0]]))

    def _look_at_new_outputs(self) -> None:
        for value, reward in self.tracker.known_outputs(self._known):
            name = value.name
            self._contents[name] = written(value.contents)
            self._contents.setdefault(without_ending(name), self._contents[name])
            self._rewards.add(Fraction(reward))
            self._has_time_limit |= name.endswith(TRUNCATED)
            self._known += 1

    def _find_meant(self, step: Logged, possible: tuple[Output, ...]) -> Output | None:
        readings = self._readings(step)
        if (ended := self._has_terminated(step)) is not None:
            possible = tuple(y for y in possible if _is_terminated(parts_of(y)[0]) == ended)
        alike = [(x, y) for x in readings for y in possible if self._is_observation(x.observation, parts_of(y)[0])]
        fitting = list(dict.fromkeys(y for x, y in alike if self._is_reward(x.reward or Fraction(0), parts_of(y)[1])))
        if len(fitting) > 1:
            raise InputError(f"{quoted(self.shown(step))} may be any of {listed(fitting)}; write it as the model does")
        if fitting:
            if self.shown(step) != str(fitting[0]):
                self.respelt.setdefault(self.shown(step), fitting[0])
            return fitting[0]
        ignoring = f"to compare observations alone, use {model_option('ignore_rewards')}"
        for reading, output in alike:
            if reading.reward is None and (step.reward is not None or not self._gives_rewards):
                raise InputError(f"no reward is given, where the model has {quoted(str(output))}; {ignoring}")
            if not any(self._rewards) and self.tracker.explorer is None:
                raise InputError(f"the log has rewards, and the model has none; {ignoring}")
        if not step.observation.strip():
            raise InputError("the observation is not given")
        for name, _ in map(parts_of, possible):
            if _HASHED.search(name) and self._contents[name] == name and step.observation not in self._contents:
                raise InputError(f"the model has only a hash of {quoted(name)}; check the log against its program")
        return None

    def _is_observation(self, text: str, name: str) -> bool:
        """A log need not say that an episode ended, and a model need not have the time limit that ended it."""
        names = name, name.removesuffix(TRUNCATED), without_ending(name)
        text = text if self._has_time_limit else text.removesuffix(TRUNCATED)
        if text in self._contents:
            return text in names
        return spelling(text or "None") in map(spelling, (*names, self._contents[name]))

    def _is_reward(self, logged: Fraction, reward: Fraction) -> bool:
        """A decimal of six digits or more may have been rounded, as 1/3 must be."""
        if logged == reward or logged in self._rewards or logged.denominator == 1:
            return logged == reward
        _, digits, exponent = (Decimal(logged.numerator) / logged.denominator).normalize().as_tuple()
        last_place, of_float32 = Fraction(10) ** int(exponent), abs(reward) / 2**23
        return len(digits) >= 6 and abs(logged - reward) < max(last_place, of_float32)


def _is_terminated(name: str) -> bool:
    return name.removesuffix(TRUNCATED).endswith(TERMINATED)


def _flag(cell: str | None) -> bool | None:
    if cell is None or cell.strip().casefold() in _BLANKS:
        return None
    if spelling(cell)[0] not in _FLAGS:
        raise InputError(f"terminated: expected true or false, found {quoted(cell)}")
    return _FLAGS[spelling(cell)[0]]


def _reward(cell: str | None) -> Fraction | None:
    if cell is None or (text := cell.strip().replace("−", "-")).casefold() in _BLANKS:
        return None
    text = text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text
    with located("reward"):
        if not (NUMBER.fullmatch(text) or re.fullmatch(r"-?\d+/\d+", text)):
            raise InputError(f"expected a number such as -1, 0.5 or 1/3, found {quoted(cell)}")
        return to_fraction(to_constant(text))
