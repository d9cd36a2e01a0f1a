"""The Tiger problem that comes with pomdp_py. It has no `step`, so each action is a call of its own methods."""

import random

from pomdp_py.problems.tiger.tiger_problem import TigerAction, TigerProblem

import exactvat as xv


def problem():
    return TigerProblem.create(random.choice(["tiger-left", "tiger-right"]))


def acting(name):
    def act(tiger):
        reward = tiger.env.state_transition(action := TigerAction(name), execute=True)
        return xv.Rewarded(tiger.env.provide_observation(tiger.agent.observation_model, action).name, reward)

    return act


def model():
    return xv.from_program(problem, actions={name: acting(name) for name in ("listen", "open-left", "open-right")})
