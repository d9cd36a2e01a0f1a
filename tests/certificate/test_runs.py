"""Small proofs about an agent, a monitor or a value, each aimed at one test of the checker."""

from tests.certificate.support import (
    ECHO,
    FAIR,
    ONE,
    ONES,
    THIRD,
    ZEROS,
    bound,
    checker,
    claiming,
    coin,
    machine,
    mix,
    paying,
    read,
    reasons,
    statements,
    word,
)

START = [0, "start", 0, "(start)"]
RUNS = [START, *([*START[:3], seen] for seen in "01")]
SURE = {"lower": "1", "upper": "1", "policy": [["a", [["(bad)", "left"]]]]}


def agent(action="a"):
    rows = [["s", seen, action, "s", "1"] for seen in ("(start)", "0", "1")]
    return machine("s (start) a s 1, s 0 a s 1, s 1 a s 1") | {"transitions": rows, "outputs": [action]}


def table(*law, **more):
    return {"format": checker.AGENT_TABLE, "actions": ["a", "b"], "states": [[None, list(law)]]} | more


def partly(certificate, side):
    sources = [{"unexplored": ["s"]} if i == side else {} for i in range(len(certificate["models"]))]
    return certificate | {"sources": sources}


def differs(claim="not-agent-equivalent", **more):
    return claiming(claim, FAIR, THIRD, agent(), word=word("a0"), left="1/2", right="1/3", **more)


def all_zero(right, *actor):
    """It says that no run has any weight."""
    return claiming(
        "agent-equivalent", ZEROS, right, *actor, states=[RUNS] * 2, mixtures=mix(*((s, []) for s in (0, 5)))
    )


def never(world, actor):
    """That the agent does not meet the output 0 in its first step."""
    states = [[START if actor["format"] == checker.TRANSDUCER else [0, "start", 0]]]
    risk = bound("0", "0", "recurrence")
    return claiming("agent-risk", world, actor, horizon=1, states=states, avoid=["0"], risk=risk)


def watched(world, rule, **risk):
    monitor = [{"from": "start", "to": "bad"} | rule]
    return claiming("monitored-risk", world, horizon=1, states=[[[0, "start"]]], monitor=monitor, risk=bound(**risk))


def carried(claim, *actor, **event):
    """The sandbox meets a 0 with probability 1/2, and the distance is 1/6."""
    states = [[START if actor else [0, "start"]]] * 2
    proofs = {"risk": bound("0", "1/2", "recurrence"), "distance": bound("0", "1/6", "recurrence")}
    return claiming(claim, FAIR, THIRD, *actor, horizon=1, states=states, **proofs, **event)


def paid(text, initial=None):
    """The output "x" is the observation 0 with the reward 1."""
    document = machine(text, initial)
    rows = [[s, a, ["0", "1"] if y == "x" else y, t, p] for s, a, y, t, p in document["transitions"]]
    return document | {"transitions": rows, "outputs": ["0", ["0", "1"]]}


def value(world, upper, horizon=1, claim="value", beliefs=(), lower="0", action="a", **more):
    policy = [[action, [["0", 0], [["0", "1"], 0]]]]
    return claiming(
        claim, world, horizon=horizon, lower=lower, upper=upper, policy=policy, beliefs=list(beliefs), **more
    )


B_PAYS = paid("s a 0 s 1, s b x s 1")
B_PAYS_LATER = paid("r a 0 s 1/2, r a 0 t 1/2, r b 0 s 1/2, r b 0 t 1/2, s a 0 s 1, s b x s 1, t a 0 t 1, t b x t 1")
ALARMING = machine("s a 0 s 1/2, s a (bad) s 1/2")
SYMBOLIC = {"point": {"p": "1/2"}}

REFUSED = {
    "runs without weight": (all_zero(ONES, agent()), "does not sum"),
    "an action that the world lacks": (never(ZEROS, agent("b")), "lacks the action"),
    "an action with a reward": (never(ZEROS, agent(["a", "1"])), "gives no action"),
    "a small negative probability": (never(ECHO, table(["a", "-1/2"], ["b", "3/2"])), "no action with a probability"),
    "an action that the table lacks": (never(ECHO, table(["b", "1"], actions=["a"])), "no action with a probability"),
    "a key of the table": (never(ECHO, table(["b", "1"], name="x")), "unknown key"),
    "a second empty history": (never(ECHO, table(states=[[None, [["b", "1"]]]] * 2)), "only the first"),
    "a table that is listed in part": (partly(never(ECHO, table(["b", "1"])), 1), "listed in part"),
    "a placeholder in the left world": (
        partly(claiming("agent-equivalent", FAIR, FAIR, agent(), mixtures=ONE), 0),
        "listed whole",
    ),
    "a word through a placeholder on the left": (partly(differs(), 0), "not explored"),
    "a word past the horizon": (differs("not-agent-equivalent-through", horizon=0), "is long"),
    "a monitor that misses a reward": (
        watched(paying("2"), {"output": [["0", "2"]]}, upper="0", method="recurrence"),
        "too low",
    ),
    "a monitor of an output that nothing has": (watched(FAIR, {"output": ["2"]}), "no output"),
    "a monitor's state that is no text": (watched(FAIR, {"from": 0}), "are texts"),
    "a monitor's states that are no texts": (watched(FAIR, {"from": 0, "to": 0}), "are texts"),
    "a monitor of no action": (watched(FAIR, {"action": []}), "unknown action"),
    "nothing to avoid": (carried("agent-carried-risk", agent(), avoid=[]), "no output"),
    "outputs to avoid with no agent": (carried("monitored-carried-risk", avoid=["0"]), "no monitor"),
    "a world that also has the alarm": (watched(ALARMING, {"output": ["0"]}), "has the output"),
    "a risk with parameters": (watched(coin("p"), {}) | SYMBOLIC, "this claim needs models without"),
    "one agent's value with parameters": (
        claiming("agent-value", coin("p"), agent(), states=[], **value(FAIR, "0")["proof"]) | SYMBOLIC,
        "this claim needs models without",
    ),
    "one agent's distance with parameters": (
        claiming("agent-distance", FAIR, coin("p"), agent(), horizon=0, states=[[], []], distance=bound()) | SYMBOLIC,
        "this claim needs models without",
    ),
    "a value with parameters": (value(coin("p"), "0") | SYMBOLIC, "without parameters"),
    "the worse action after a hidden step": (value(B_PAYS_LATER, "0", 2), "too low"),
    "the worse action, by a negative belief": (value(B_PAYS, "0", beliefs=[[1, [[0, "-1/2"]], []]]), "not positive"),
    "a value on its bound as less": (
        value(B_PAYS, "1", claim="not-value-at-least", bound="1"),
        "do not settle",
    ),
}
test_a_forgery_is_refused = reasons(REFUSED)

ZERO_IS_BAD = [{"from": "start", "output": ["0"], "to": "bad"}]
SAID = {
    'that it meets one of ["0"] in the second model is from 0 to 0.666667': carried(
        "agent-carried-risk", agent(), avoid=["0"]
    ),
    'to "bad" in the second model is from 0 to 0.666667': carried("monitored-carried-risk", monitor=ZERO_IS_BAD),
    'to "bad" is exactly 1': watched(FAIR, {"action": ["a"]}, **SURE),
    "it can take the actions of a word": differs("not-agent-equivalent-through", horizon=2),
    "which is at least 1": value(B_PAYS, "1", claim="value-at-least", lower="1", action="b", bound="1"),
    "which is less than 2": value(B_PAYS, "1", claim="not-value-at-least", bound="2"),
    "listed only as far": value(B_PAYS, "0", 0) | {"sources": [{"unexplored": ["s"]}]},
}
test_what_is_said_is_what_was_proved = statements(SAID)


def test_a_product_loses_no_mass_after_a_bad_step_or_beyond_its_list():
    assert checker.is_stochastic(checker.runs_of(read(FAIR), read(agent(), 1), ZERO_IS_BAD, [START], 0))
