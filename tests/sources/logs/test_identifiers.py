"""A log of a real service has real identifiers."""

import secrets
import uuid

import pytest

import exactvat as xv

A, B, C = (str(uuid.UUID(int=7**k % 2**128, version=4)) for k in (70, 71, 72))
BUILD = "0123456789abcdef0123"


def store(new):
    class Store:
        actions, last = ("put", "get"), None

        def step(self, action):
            self.last = new() if action == "put" else self.last
            return {"id": self.last, "build": BUILD} if self.last else 404

    return Store


def episode(*identifiers):
    return [(action, {"id": x, "build": BUILD}) for action, x in zip(["put", "get"] * 2, identifiers, strict=False)]


@pytest.mark.parametrize(
    "new",
    [
        lambda: str(uuid.uuid4()),
        lambda: f"job_{uuid.uuid4().hex}",
        lambda: str(uuid.uuid4()).upper(),
        lambda: secrets.token_hex(8),
        lambda: secrets.token_urlsafe(16),
        lambda: secrets.randbits(128),
    ],
)
def test_a_services_own_log_conforms(new):
    log = [
        [(action, service.step(action)) for action in ["get", "put"] * 3] for service in (store(new)(), store(new)())
    ]
    assert xv.conforms(xv.from_program(store(new)), log)


def test_identifiers_count_within_each_episode():
    log = [episode(A, A, B, B), episode(B, B), episode(A, C), episode(C, C, C), episode(A, "nothing")]
    result = xv.conforms(xv.from_program(store(lambda: str(uuid.uuid4()))), log)
    assert [(x.episode, x.step) for x in result.impossible_episodes] == [("3", 2), ("4", 3), ("5", 2)]


def test_a_spelling_that_cannot_be_followed_is_not_blamed_on_the_model():
    with pytest.raises(xv.InputError, match="write each as the model does"):
        xv.conforms(xv.from_program(store(lambda: secrets.token_bytes(16))), [episode(bytes(range(16)))])


@pytest.mark.parametrize("other", [A[:14] + "1" + A[15:], A[:19] + "c" + A[20:], str(uuid.UUID(int=0))])
def test_a_uuid_of_another_kind_does_not_pass_for_a_random_one(other):
    model = xv.from_program(store(lambda: str(uuid.uuid4())))
    with pytest.raises(xv.InputError, match=f"episode 2, step 1: '{other}' is no random UUID"):
        xv.conforms(model, [episode(A), episode(other)])
    assert xv.conforms(model, [episode(A, other)]).impossible == 1  # of whatever kind, it is not the one that was put
