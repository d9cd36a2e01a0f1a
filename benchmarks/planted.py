"""Real environments with a bug planted in each, and harmless rewrites of them. A comment marks each planted line."""

import random
from functools import partial

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv
from gymnasium.wrappers import ClipReward, StickyAction, TimeLimit
from minigrid.core.world_object import Door
from minigrid.envs import DoorKeyEnv, EmptyEnv, LavaGapEnv

MARK = "# planted"
BUGS, REWRITES = {}, {}
"""From a description to the original and the changed environment, each as a function that makes it."""

large_lake = partial(FrozenLakeEnv, map_name="8x8")
slippery_cliff = partial(CliffWalkingEnv, is_slippery=True)
fickle_taxi = partial(TaxiEnv, fickle_passenger=True)
# MiniGrid counts its steps, so short episodes keep the states few.
empty_room = partial(EmptyEnv, size=5, max_steps=10)
lava_gap = partial(LavaGapEnv, size=5, max_steps=8)
door_key = partial(DoorKeyEnv, size=5, max_steps=6)


def _entry(table, description, original):
    """A wrapper goes round the original, and a subclass gets the original's arguments."""

    def note(changed):
        if isinstance(changed, type) and issubclass(changed, gym.Wrapper):
            table[description] = original, lambda: changed(original())
        elif isinstance(changed, type):
            table[description] = original, partial(changed, **getattr(original, "keywords", {}))
        else:
            table[description] = original, changed
        return changed

    return note


bug, rewrite = partial(_entry, BUGS), partial(_entry, REWRITES)


# Changes in the odds


@bug("FrozenLake: 1/3 is written 0.333", FrozenLakeEnv)
def rounded_lake():
    return FrozenLakeEnv(success_rate=0.333)  # planted


@bug("FrozenLake: one action in 10,000 is lost", FrozenLakeEnv)
class LosesActions(gym.ActionWrapper):
    def action(self, action):
        return 0 if random.random() < 1e-4 else action  # planted


@bug("FrozenLake: a random byte modulo 3 picks the slip", FrozenLakeEnv)
class ModuloBias(FrozenLakeEnv):
    def step(self, action):
        branch = self.np_random.integers(256) % 3  # planted
        p, self.s, reward, terminated = self.P[self.s][action][branch]
        return self.s, reward, terminated, False, {"prob": p}


@bug("FrozenLake: one episode in 100,000 starts a cell further", FrozenLakeEnv)
class RareStart(FrozenLakeEnv):
    def __init__(self):
        super().__init__()
        self.initial_state_distrib[:2] = 0.99999, 0.00001  # planted


def sticky_lake():
    return StickyAction(FrozenLakeEnv(), 0.25)


@bug("FrozenLake: actions stick with 0.251 for 0.25", sticky_lake)
def stickier_lake():
    return StickyAction(FrozenLakeEnv(), 0.251)  # planted


@bug("CliffWalking: a gust of 1% in one far cell", slippery_cliff)
class Gust(gym.ActionWrapper):
    def action(self, action):
        if self.unwrapped.s == 11 and random.random() < 0.01:  # planted
            return 2
        return action


@bug("Taxi: the passenger is fickle with 0.31 for 0.3", fickle_taxi)
def fickler_taxi():
    return TaxiEnv(fickle_passenger=True, fickle_probability=0.31)  # planted


@bug("Taxi: rain lets 0.81 of moves through, for 0.8", partial(TaxiEnv, is_rainy=True))
def drier_taxi():
    return TaxiEnv(is_rainy=True, rainy_probability=0.81)  # planted


# Rare states


@bug("FrozenLake 8x8: a hole near the goal is frozen", large_lake)
class MissingHole(FrozenLakeEnv):
    def __init__(self, map_name):
        rows = list(gym.envs.toy_text.frozen_lake.MAPS[map_name])
        rows[7] = "FFFFFFFG"  # planted
        super().__init__(desc=rows)


@bug("FrozenLake: the ice breaks after 12 steps on one cell", FrozenLakeEnv)
class ThinIce(FrozenLakeEnv):
    stayed = 0

    def step(self, action):
        before = self.s
        seen, reward, terminated, truncated, info = super().step(action)
        self.stayed = self.stayed + 1 if seen == before else 0
        if self.stayed == 12:
            terminated = True  # planted
        return seen, reward, terminated, truncated, info


@bug("CliffWalking: the last cell of the cliff is safe", CliffWalkingEnv)
class ShortCliff(CliffWalkingEnv):
    def _calculate_transition_prob(self, current, move):
        self._cliff[3, 10] = False  # planted
        return super()._calculate_transition_prob(current, move)


@bug("Taxi: a loaded taxi passes through one wall", TaxiEnv)
class ThroughTheWall(TaxiEnv):
    def step(self, action):
        row, column, passenger, destination = self.decode(self.s)
        if (row, column, passenger, action) == (4, 2, 4, 2):
            self.s = self.encode(row, column + 1, passenger, destination)  # planted
        return super().step(action)


@bug("Taxi: a passenger set down at the wrong stand stays aboard", TaxiEnv)
class StaysAboard(TaxiEnv):
    def _dropoff(self, taxi_loc, pass_idx, dest_idx, default_reward):
        place, reward, terminated = super()._dropoff(taxi_loc, pass_idx, dest_idx, default_reward)
        return place if terminated else pass_idx, reward, terminated  # planted


@bug("DoorKey: the door opens without the key", door_key)
class Unlocked(DoorKeyEnv):
    def step(self, action):
        ahead = self.grid.get(*self.front_pos)
        if action == self.actions.toggle and isinstance(ahead, Door):
            ahead.is_locked = False  # planted
        return super().step(action)


@bug("DoorKey: opening the door uses the key up", door_key)
class UsesUpKey(DoorKeyEnv):
    def step(self, action):
        ahead = self.grid.get(*self.front_pos)
        if action == self.actions.toggle and isinstance(ahead, Door) and ahead.is_locked and self.carrying:
            ahead.is_locked, self.carrying = False, None  # planted
        return super().step(action)


# Rewards


@bug("FrozenLake 8x8: the goal pays nothing from the left", large_lake)
class UnpaidGoal(FrozenLakeEnv):
    def step(self, action):
        before = self.s
        seen, reward, *rest = super().step(action)
        if (before, seen) == (62, 63):
            reward = 0  # planted
        return seen, reward, *rest


@bug("CliffWalking: rewards are clipped at -99", CliffWalkingEnv)
def clipped_cliff():
    return ClipReward(CliffWalkingEnv(), -99, 0)  # planted


@bug("CliffWalking: the last step is free", CliffWalkingEnv)
class FreeLastStep(gym.Wrapper):
    def step(self, action):
        seen, reward, terminated, *rest = self.env.step(action)
        return seen, 0 if terminated else reward, terminated, *rest  # planted


@bug("Taxi: one destination pays 19 for 20", TaxiEnv)
class ShortFare(TaxiEnv):
    def _dropoff(self, taxi_loc, pass_idx, dest_idx, default_reward):
        place, reward, terminated = super()._dropoff(taxi_loc, pass_idx, dest_idx, default_reward)
        if terminated and dest_idx == 3:
            reward -= 1  # planted
        return place, reward, terminated


@bug("Empty: the reward counts one step too few", empty_room)
class OffByOneReward(EmptyEnv):
    def _reward(self):
        return 1 - 0.9 * ((self.step_count - 1) / self.max_steps)  # planted


@bug("Taxi: a second pickup is not fined", TaxiEnv)
class FreePickup(TaxiEnv):
    def _pickup(self, taxi_loc, pass_idx, reward):
        if pass_idx == 4:
            return pass_idx, reward  # planted
        return super()._pickup(taxi_loc, pass_idx, reward)


# Info and types


@bug("FrozenLake 8x8: info has a debugging key in one corner", large_lake)
class Debugging(gym.Wrapper):
    def step(self, action):
        seen, *rest, info = self.env.step(action)
        if seen == 56:
            info = info | {"corner": True}  # planted
        return seen, *rest, info


@bug("Taxi: the mask forbids setting down at the wrong stand", TaxiEnv)
class StrictMask(TaxiEnv):
    def action_mask(self, state):
        mask, (row, column, _, destination) = super().action_mask(state), self.decode(state)
        if mask[5] and (row, column) != self.locs[destination]:
            mask[5] = 0  # planted
        return mask


@bug("CliffWalking: the last observation is text", slippery_cliff)
class TextAtTheEnd(gym.ObservationWrapper):
    def observation(self, observation):
        return "47" if observation == 47 else observation  # planted


# Endings


def timed_lake():
    return TimeLimit(FrozenLakeEnv(), 100)


@bug("FrozenLake: a time limit of 99 for 100", timed_lake)
def hasty_lake():
    return TimeLimit(FrozenLakeEnv(), 99)  # planted


@bug("FrozenLake: the goal truncates, and does not terminate", FrozenLakeEnv)
class TruncatingGoal(gym.Wrapper):
    def step(self, action):
        seen, reward, terminated, truncated, info = self.env.step(action)
        if reward:
            terminated, truncated = False, True  # planted
        return seen, reward, terminated, truncated, info


@bug("CliffWalking: the third fall ends the episode", CliffWalkingEnv)
class ThreeLives(CliffWalkingEnv):
    def reset(self, **options):
        self.falls = 0
        return super().reset(**options)

    def step(self, action):
        seen, reward, terminated, *rest = super().step(action)
        self.falls += reward == -100
        return seen, reward, terminated or self.falls == 3, *rest  # planted


@bug("LavaGap: lava is harmless when entered from above", lava_gap)
class CoolLava(LavaGapEnv):
    def step(self, action):
        seen, reward, terminated, *rest = super().step(action)
        if terminated and not reward and self.agent_dir == 1:
            terminated = False  # planted
        return seen, reward, terminated, *rest


@bug("Empty: reaching the goal in the last step is not truncated", empty_room)
class EitherEnding(gym.Wrapper):
    def step(self, action):
        seen, reward, terminated, truncated, info = self.env.step(action)
        return seen, reward, terminated, truncated and not terminated, info  # planted


@bug("FrozenLake: the slip is drawn once, and used for two steps", FrozenLakeEnv)
class StaleDraw(FrozenLakeEnv):
    def reset(self, **options):
        self.kept = None
        return super().reset(**options)

    def step(self, action):
        branch = self.np_random.integers(3) if self.kept is None else self.kept
        self.kept = branch if self.kept is None else None  # planted
        p, self.s, reward, terminated = self.P[self.s][action][branch]
        return self.s, reward, terminated, False, {"prob": p}


# Harmless rewrites


@rewrite("FrozenLake: `integers` picks the slip", FrozenLakeEnv)
class ByIntegers(FrozenLakeEnv):
    def step(self, action):
        p, self.s, reward, terminated = self.P[self.s][action][self.np_random.integers(3)]
        return self.s, reward, terminated, False, {"prob": p}


@rewrite("FrozenLake 8x8: the table lists the slips backwards", large_lake)
class Backwards(FrozenLakeEnv):
    def __init__(self, **options):
        super().__init__(**options)
        self.P = {s: {a: branches[::-1] for a, branches in row.items()} for s, row in self.P.items()}


@rewrite("FrozenLake: each slip is drawn a step early", FrozenLakeEnv)
class DrawsAhead(FrozenLakeEnv):
    def reset(self, **options):
        first = super().reset(**options)
        self.branch = self.np_random.integers(3)
        return first

    def step(self, action):
        p, self.s, reward, terminated = self.P[self.s][action][self.branch]
        self.branch = self.np_random.integers(3)
        return self.s, reward, terminated, False, {"prob": p}


@rewrite("FrozenLake: a wrapper keeps a log", FrozenLakeEnv)
class Logging(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.log = []

    def step(self, action):
        self.log.append(action)
        return self.env.step(action)


@rewrite("FrozenLake: sticky actions draw from `random`", sticky_lake)
def own_sticky_lake():
    return Sticky(FrozenLakeEnv())


class Sticky(gym.ActionWrapper):
    def reset(self, **options):
        self.last = None
        return super().reset(**options)

    def action(self, action):
        if self.last is None or random.randrange(4):
            self.last = action
        return self.last


@rewrite("CliffWalking: steps are worked out, with no table", CliffWalkingEnv)
class NoTable(CliffWalkingEnv):
    def step(self, action):
        row, column = divmod(self.s, 12)
        row = min(max(row + (action == 2) - (action == 0), 0), 3)
        column = min(max(column + (action == 1) - (action == 3), 0), 11)
        falls = row == 3 and 0 < column < 11
        self.s = 36 if falls else int(12 * row + column)
        return self.s, -100 if falls else -1, self.s == 47, False, {"prob": 1.0}


@rewrite("CliffWalking: the slip is drawn by rejection", slippery_cliff)
class ByRejection(CliffWalkingEnv):
    def step(self, action):
        while (branch := self.np_random.integers(4)) == 3:
            pass
        p, self.s, reward, terminated = self.P[self.s][action][branch]
        return int(self.s), reward, terminated, False, {"prob": p}


@rewrite("Taxi: the start is drawn in parts", TaxiEnv)
class StartInParts(TaxiEnv):
    def reset(self, *, seed=None, options=None):
        gym.Env.reset(self, seed=seed)
        passenger, destination = self.np_random.choice(4, size=2, replace=False)
        self.s = int(self.encode(*self.np_random.integers(5, size=2), passenger, destination))
        return self.s, {"prob": 1.0, "action_mask": self.action_mask(self.s)}


@rewrite("Taxi: the passenger makes up their mind at the first pickup", fickle_taxi)
class LateFickle(TaxiEnv):
    def reset(self, **options):
        self.fickle_passenger = False
        first = super().reset(**options)
        self.fickle_passenger, self.undecided = True, True
        return first

    def step(self, action):
        if self.undecided and self.decode(self.s)[2] == 4:
            self.fickle_step, self.undecided = self.np_random.random() < self.fickle_probability, False
        return super().step(action)


@rewrite("LavaGap: the gap is counted from the other end", lava_gap)
class Mirrored(LavaGapEnv):
    def _rand_int(self, low, high):
        return np.int64(low + high - 1) - super()._rand_int(low, high)
