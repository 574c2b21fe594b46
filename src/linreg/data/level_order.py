"""The order of levels that come in chunks, each of which orders only those that it has."""

import graphlib
from collections.abc import Iterable
from typing import Any


def agreeing_order(levels: Iterable[Any], pairs: Iterable[tuple[Any, Any]]) -> list[Any] | None:
    """The levels, with any others in the pairs, so that each pair is in order; None if none can."""
    sorter = graphlib.TopologicalSorter[Any](dict.fromkeys(levels, ()))
    for earlier, later in pairs:
        sorter.add(later, earlier)
    try:
        return list(sorter.static_order())
    except graphlib.CycleError:
        return None
