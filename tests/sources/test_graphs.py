import networkx
import pytest

import exactvat as xv
from exactvat import zoo


def test_a_plain_graph():
    graph = networkx.DiGraph([(0, 1, {"symbol": "x"}), (1, 0, {"symbol": "y"})])
    assert xv.from_networkx(graph, 0, output="symbol").probability([("-", "x"), ("-", "y")]) == 1
    with pytest.raises(xv.InputError, match="has no attribute 'output'"):
        xv.from_networkx(graph, 0)


def test_a_mistyped_attribute_or_start_is_refused():
    with pytest.raises(xv.InputError, match="no attribute 'Act'"):
        xv.from_networkx(xv.to_networkx(zoo.even()), action="Act")
    with pytest.raises(xv.InputError, match="a list, not 0"):
        xv.from_hmm([[1]], [[1]], initial=0)
