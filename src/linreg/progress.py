"""The bar behind ``progress=True``."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from linreg.errors import missing_extra


@contextlib.contextmanager
def progress_bar(wanted: bool, **options: Any) -> Iterator[Callable[[int], object]]:
    """A function that takes the amount of work done so far. The options are tqdm's."""
    if not wanted:
        yield lambda _: None
        return
    try:
        from tqdm import tqdm
    except ImportError as error:
        raise missing_extra("progress=True", "tqdm", "progress") from error
    # Its monitor is a thread that would outlive the call, and could break a later fork.
    with type("Bar", (tqdm,), {"monitor_interval": 0})(**options) as bar:
        yield lambda done: bar.update(done - bar.n)


@contextlib.contextmanager
def step_counter(wanted: bool, steps: str) -> Iterator[Callable[[], object]]:
    """A function to call at each of the ``steps`` of a search whose length is not known."""
    with progress_bar(wanted, unit=f" {steps}", leave=False) as show:
        done = itertools.count(1)
        yield lambda: show(next(done))
