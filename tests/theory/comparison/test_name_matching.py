import pytest

from exactvat import InputError, Rewarded, Transducer, check, equivalent, zoo

TIGER = zoo.tiger()


def renamed(**names):
    return TIGER.renamed(names, names)


def test_different_actions_are_an_error_that_names_the_remedies():
    with pytest.raises(InputError, match=r"only the left model has 'listen'.*'wait'.*shared_actions=True"):
        equivalent(TIGER, renamed(listen="wait"))


def test_shared_actions():
    decision = equivalent(TIGER, zoo.tiger("1/2").renamed({"listen": "wait"}, {}), shared_actions=True)
    assert decision
    assert "on the shared actions 'openL', 'openR'" in str(decision).splitlines()[0]
    assert '"shared_actions": true' in str(check(decision.certificate)).splitlines()[0]


def test_the_order_of_names_does_not_matter():
    shuffled = Transducer(TIGER.transitions[::-1], TIGER.initial)
    assert shuffled.actions != TIGER.actions
    assert equivalent(TIGER, shuffled).bisimilar


@pytest.mark.parametrize("flip", [1, -1])
def test_a_rename_finds_the_model_that_has_the_name(flip):
    models = (TIGER, renamed(listen="wait", gold="prize"))[::flip]
    decision = equivalent(*models, rename={"wait": "listen", "prize": "gold"})
    assert decision
    assert check(decision.certificate, *models).sources_verified


def test_a_swap_applies_to_the_right_model_only():
    swap = {"hearL": "hearR", "hearR": "hearL"}
    assert equivalent(TIGER, renamed(**swap), rename=swap)
    assert not equivalent(TIGER, TIGER, rename=swap)


def test_a_name_that_is_both_an_action_and_an_observation():
    words = zoo.delay().renamed({"0": "low", "1": "high"}, {})
    assert equivalent(words, zoo.delay(), rename={"0": "low", "1": "high"})


@pytest.mark.parametrize(
    ("rename", "message"),
    [
        ({"hearL": "hearR"}, "two observations are named 'hearR'"),
        ({"lisen": "x"}, "did you mean 'listen'"),
        ([("gold", "x"), ("gold", "y")], "two new names"),
    ],
)
def test_renames_are_one_to_one(rename, message):
    with pytest.raises(InputError, match=message):
        equivalent(TIGER, TIGER, rename=rename)


def constant(output, outputs=None):
    return Transducer([("s", "a", output, "s", 1)], "s", outputs=outputs)


def test_position_never_falls_back_on_names_and_rewards_match_by_value():
    assert not equivalent(constant("x"), constant("x", ["w", "x"]), match="position")
    assert equivalent(constant(Rewarded("x", 0.5)), constant(Rewarded("w", "1/2")), match="position")
    assert not equivalent(constant(Rewarded("x", 1)), constant(Rewarded("w", 2)), match="position")


def test_likely_mistakes_get_a_note():
    assert "no observation in common" in str(equivalent(constant("x"), constant("y")))
    assert "Only the right model gives rewards" in str(equivalent(constant("x"), constant(Rewarded("x", 1))))


def test_a_mistyped_keyword_is_not_ignored():
    with pytest.raises(TypeError, match="shared_action"):
        equivalent(TIGER, TIGER, shared_action=True)
