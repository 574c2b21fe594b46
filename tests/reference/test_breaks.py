"""Several hinges against R's `segmented` and pwlf, whose RSS `breaks.py` wrote to `breaks.json`."""

import json
from pathlib import Path

import pytest

from tests.estimators.segmented.problems import bent

CASES = json.loads(Path(__file__).with_name("breaks.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: str(case["seed"]))
def test_two_and_three_hinges_are_never_worse_than_the_peers(case):
    problem, count = bent(case["seed"])
    assert problem.rss() == pytest.approx(case["line"], rel=1e-9), "the generated data changed"
    breaks = problem.find(count)
    assert problem.allows(breaks)
    best = min(rss for rss in (case["segmented"], case["pwlf"]) if rss is not None)
    assert problem.rss(breaks) <= best * (1 + 1e-9)
