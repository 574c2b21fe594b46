"""What `Cluster` takes for groupings."""

import pytest

import linreg as lr
from tests.kinds_of_fit import table


def test_three_names_are_not_taken_for_three_rows_labels():
    with pytest.raises(lr.OptionError, match="one grouping or two, and 'g', 'h', 'firm' name 3"):
        lr.ols("y ~ x", table(), cov=lr.Cluster(["g", "h", "firm"]))


def test_a_short_list_of_labels_is_one_grouping():
    data = table()[:6].assign(g=list("aabbcc"))
    listed, named = (lr.ols("y ~ x", data, cov=lr.Cluster(by)) for by in (list("aabbcc"), "g"))
    assert listed.se.equals(named.se)
