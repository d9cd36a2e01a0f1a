"""The paper's Figure 1 on two red and two black cards: from raw states to each minimal model, and back in time.

The agent sees the colour of the top card, and then rotates it to the bottom or shuffles.
"""

import exactvat as xv


def show(title, result):
    print(f"\n== {title} ==\n{result}")
    print(f"Checked: {xv.check(result.certificate).statement}.")
    return result


deck = xv.zoo.deck(red=2, black=2)
print(f"== The world model ==\n{deck!r}")

colours = show("Efficiency: merge the orders that have the same colours", xv.quotient(deck)).model
show("Efficiency: allow negative weights", xv.minimal_linear(colours))

known = xv.Transducer(deck.transitions, initial="R1 R2 B1 B2", name="a deck in a known order")
beliefs = show("Forwards: what an agent can believe about the cards", xv.belief_transducer(known))
epsilon = show("Forwards: all that it needs in order to predict", xv.epsilon_transducer(known))
assert xv.bisimilar(xv.quotient(beliefs.model).model, epsilon.model), "merging beliefs gives the ε-transducer"

show("Backwards: from a shuffled start, one kernel undoes every step", xv.reversible(colours, one_kernel=True))
print(xv.run_backwards(colours, ["rotate", "shuffle", "rotate"], end="R1 R2 B1 B2", seed=1))

print(f"\n== Backwards: from a known start there is no such kernel ==\n{xv.reversible(known)}")
print("\n== But any model can be asked where it came from ==")
print(xv.retrodict(colours, [("rotate", "red"), ("rotate", "black"), ("shuffle", None)], end="R1 R2 B1 B2"))
