"""The minimal world model's four assumptions, each broken on purpose and measured against an exact reference.

python examples/assumptions.py [TRAINING STEPS]
"""

import sys

import torch

import exactvat as xv
from exactvat import neural, zoo

STEPS = int(sys.argv[1]) if sys.argv[1:] else 1500


def trained(model, **options):
    return neural.train(model, steps=STEPS, imagination=1, **options)  # the minimal model learns one step


def mean_error(network, model, **options):
    return f"{neural.crosscheck(network, model, depth=5, search_depth=0, **options).mean_error:.4f}"


print("1. The latent must hold all that matters. A channel that repeats each action four steps later:")
echo = xv.Transducer.from_function(lambda bits, bit: {(bits[0], bits[1:] + bit): 1}, "0000", ["0", "1"])
for latent in (32, 1):
    print(f"   mean error with a latent of {latent}: {mean_error(trained(echo, latent=latent), echo)}")

print("2. A point estimate averages outcomes. A fork that pays -1 or 1, and never anything between:")
fork = xv.Transducer(
    [("s", "go", xv.Rewarded(side, pay), "s", "1/2") for side, pay in (("left", -1), ("right", 1))], "s"
)
network = trained(fork)
step = network.initial_state(1), torch.tensor([0])
gap = (network.point_estimate(*step) - torch.eye(2)).norm(dim=1).min().item()
print(f"   the predicted reward is {network.predict_reward(*step).item():.2f}")
print(f"   the point estimate is {gap:.2f} from the nearest one-hot output that can happen")
print(f"   the categorical head's mean error is {mean_error(network, fork)}")

print("3. The dynamics must not change. The golden mean process, whose coin was fair during training:")
network = trained(zoo.golden_mean())
for p in ("1/2", "7/10"):
    print(f"   mean error when the coin's bias is {p}: {mean_error(network, zoo.golden_mean(p))}")

print("4. A planner goes where random actions seldom do. A ladder, on which four of five actions make you fall:")


def climb(rung, action):
    if action != "climb":
        return {("fall", 0): 1}
    creaks = f"{1 + rung * 5 % 9}/10"
    return {
        (xv.Rewarded(sound, 1), min(rung + 1, 7)): p for sound, p in (("creak", creaks), ("quiet", f"1 - {creaks}"))
    }


ladder = xv.Transducer.from_function(climb, 0, ["climb", "wave", "jump", "turn", "rest"])
network = trained(ladder)
print(f"   mean error under random actions: {mean_error(network, ladder)}")
planner = neural.planner(network, ladder, imagine=False)
print(f"   mean error under its own planner: {mean_error(network, ladder, policy=planner)}")
