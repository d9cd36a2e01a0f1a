"""A second search for a network's worst error on the tiger, which shares no code with the cross-check's."""

import itertools

import torch

LENGTH, MOST_RUNS = 31, 4
GENERATIONS, POPULATION = 40, 256
# Letters 0 and 1 hear the left and the right. The other four open a door, and the tiger hides again.
LETTERS = [("listen", "hearL"), ("listen", "hearR"), *itertools.product(["openL", "openR"], ["tiger", "gold"])]


@torch.no_grad()
def worst_errors(network, words):
    """For each word, over its prefixes and all actions. The exact laws come from one side's lead."""
    actions, outputs = (
        torch.tensor([names.index(letter[i]) for letter in LETTERS])[words]
        for i, names in enumerate((network.actions, network.outputs))
    )
    state, lead, worst = network.initial_state(len(words)), torch.zeros(len(words)), torch.zeros(len(words))
    for step in range(LENGTH + 1):
        left = 1 / (1 + (3 / 17) ** lead)
        for action, chance in (("listen", 0.15 + 0.7 * left), ("openL", left), ("openR", 1 - left)):
            law = network.predict(state, torch.full((len(words),), network.actions.index(action)))
            shown = [network.outputs.index(y) for a, y in LETTERS if a == action]
            law[:, shown] -= torch.stack([chance, 1 - chance], 1)
            worst = worst.maximum(law.abs().sum(1) / 2)
        if step < LENGTH:
            state = network.update(state, actions[:, step], outputs[:, step])
            lead = torch.where(words[:, step] < 2, lead + 1 - 2 * words[:, step], 0)
    return worst


def worst_error(network):
    """On every way of listening that changes sides at most three times, and then on words bred from the worst."""
    rng, places = torch.Generator().manual_seed(0), torch.arange(LENGTH)
    cuts = [cut for runs in range(MOST_RUNS) for cut in itertools.combinations(range(1, LENGTH), runs)]
    words = torch.tensor([[sum(step >= x for x in cut) % 2 for step in range(LENGTH)] for cut in cuts])
    words = torch.cat([words, 1 - words, torch.randint(6, (POPULATION, LENGTH), generator=rng)])
    errors = worst_errors(network, words)
    for _ in range(GENERATIONS):
        parents = words[errors.topk(POPULATION).indices]
        begin, shift = torch.randint(LENGTH, (2, POPULATION, 1), generator=rng)
        length, letter = torch.randint(6, (2, POPULATION, 1), generator=rng)
        inside = (places >= begin) & (places <= begin + length)
        painted = torch.where(inside, torch.where(shift < 20, letter % 2, letter), parents)
        rotated = parents.gather(1, torch.where(places >= begin, begin + (places + shift) % (LENGTH - begin), places))
        fresh = torch.cat([painted, rotated]).unique(dim=0)
        fresh = fresh[~torch.isin(_keys(fresh), _keys(words))]
        words, errors = torch.cat([words, fresh]), torch.cat([errors, worst_errors(network, fresh)])
    return float(errors.max())


def _keys(words):
    return (words * 7 ** torch.arange(LENGTH)).sum(1)  # it overflows, and so is a hash
