"""Small models and certificates, written out by their parts."""

from fractions import Fraction

from exactvat.certificate import checker


def machine(text, initial=None, **more):
    """From rows of state, action, output, next state and weight. With `final`, it is a generalised transducer."""
    rows = [row.split(" ", 4) for row in text.split(", ")]
    states, actions, outputs = (list(dict.fromkeys(row[i] for row in rows)) for i in range(3))
    return {
        "format": checker.GENERALISED if "final" in more else checker.TRANSDUCER,
        "states": states,
        "actions": actions,
        "outputs": outputs,
        "initial": {states[0]: "1"} if initial is None else initial,
        "transitions": rows,
        **more,
    }


def coin(zero="1/2", **more):
    if zero.isalpha():
        return machine(f"s a 0 s {zero}, s a 1 s 1 - {zero}", parameters=[zero], **more)
    return machine(f"s a 0 s {zero}, s a 1 s {1 - Fraction(zero)}", **more)


def table(laws, **more):
    """From "actions outputs" to a probability, with one character for each name."""
    entries = [[*map(list, key.split()), p] for key, p in laws.items()]
    actions, outputs = (sorted({name for entry in entries for name in entry[i]}) for i in range(2))
    horizon = len(entries[0][0]) - 1
    return {
        "format": checker.TABLE,
        "actions": actions,
        "outputs": outputs,
        "horizon": horizon,
        "entries": entries,
    } | more


def claiming(claim, *models, point=None, **proof):
    context = {"point": point or {}, "options": {}, "sources": [{} for _ in models]}
    return {"format": checker.FORMAT, "claim": claim, "models": list(models), "proof": proof, **context}


def bound(lower="0", upper="1", method="none", **more):
    return {"lower": lower, "upper": upper, "method": method, "blocks": [], "policy": []} | more
