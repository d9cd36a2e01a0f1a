import os

import pytest

from exactvat import InputError
from exactvat.exact.numbers.expressions import parse_weight
from exactvat.sources.prism.isolation import isolated
from exactvat.wording import called_from, option


def test_a_crash_is_not_taken_for_a_lack_of_memory():
    with pytest.raises(ChildProcessError, match="exit status 3"):
        isolated(100, os._exit, 3)
    with pytest.raises(MemoryError):
        isolated(1, bytearray, 2 * 10**9)


def test_the_child_has_the_allowance_and_the_wording_of_its_owner():
    with pytest.raises(InputError, match="bits in all"):
        isolated(1, parse_weight, "+".join(["(9^9999)^20*0"] * 200))
    with called_from("shell"):
        assert isolated(1, option, "set") == "--set"
