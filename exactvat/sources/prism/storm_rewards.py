"""Refusing the rewards that Storm would average or drop, since an agent could tell those from the real ones."""

from __future__ import annotations

import itertools
from typing import Any

from exactvat.errors import InputError, quoted
from exactvat.wording import option


def _averaged(what: str) -> InputError:
    return InputError(f"{what} have different rewards, which Storm would average; use {option('ignore_rewards', True)}")


def refuse_by_command(as_mdp: Any, rewards: list[str]) -> None:
    """A DTMC picks among its enabled commands at random. Built as an MDP, it shows them one by one."""
    for name in rewards:
        paid = list(map(str, as_mdp.reward_models[name].state_action_rewards))
        if any(len(set(paid[a:b])) > 1 for a, b in itertools.pairwise(as_mdp.nondeterministic_choice_indices)):
            raise _averaged("commands that are enabled together")


def refuse_by_destination(jani: Any, rewards: list[str]) -> None:
    for automaton in jani["automata"]:
        for number, edge in enumerate(automaton["edges"], 1):
            paid = [
                {x["ref"]: x["value"] for x in to.get("assignments", []) if x["ref"] in rewards}
                for to in edge["destinations"]
            ]
            if any(payment != paid[0] for payment in paid):
                raise _averaged(f"automaton {quoted(automaton['name'])}, edge {number}: its destinations")


def refuse_in_deadlocks(rewarded: list[str]) -> None:
    for state in rewarded:
        raise InputError(
            f"state {quoted(state, 120)} is a deadlock, whose reward Storm would drop; "
            f"give it a self-loop, or use {option('ignore_rewards', True)}"
        )
