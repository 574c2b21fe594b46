"""Timing contenders side by side, and checking that they agree."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

# Long enough for the previous contender's idle threads to stop spinning.
SETTLE_SECONDS = 0.15
ROUNDS = 3
SECONDS_PER_ROUND = 0.3


@dataclass
class Contender:
    """``run`` is timed; ``answer`` turns its result into numbers to compare, or is None.

    A peer that does only the first part of the job gives only the first numbers.
    """

    run: Callable
    answer: Callable | None = np.asarray
    own_time: Callable | None = None
    """For another program, which times itself: the seconds, from the result."""


@dataclass
class Job:
    """``targets`` holds the least acceptable speed-up over each named peer."""

    name: str
    ours: Contender
    peers: dict[str, Contender]
    targets: dict[str, float] = field(default_factory=dict)
    tolerance: float = 1e-7


def _round(contender):
    time.sleep(SETTLE_SECONDS)
    times = []
    while sum(times) < SECONDS_PER_ROUND:
        start = time.perf_counter()
        contender.run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure(job):
    """Each contender's seconds: the median over rounds, taken in turns, of a round's median."""
    contenders, seconds = {"linreg": job.ours}, {}
    ours = np.ravel(job.ours.answer(job.ours.run()))
    for name, peer in job.peers.items():
        result = peer.run()
        if peer.own_time:
            seconds[name] = peer.own_time(result)
        else:
            contenders[name] = peer
        if peer.answer is not None:
            theirs = np.ravel(peer.answer(result))
            floor = job.tolerance * np.median(np.abs(ours))
            message = f"{job.name}: {name} disagrees"
            shared = ours[: len(theirs)]
            np.testing.assert_allclose(theirs, shared, job.tolerance, floor, err_msg=message)
    rounds = [{name: _round(c) for name, c in contenders.items()} for _ in range(ROUNDS)]
    return seconds | {name: statistics.median(each[name] for each in rounds) for name in contenders}


def milliseconds(seconds):
    return f"{seconds * 1e3:,.0f} ms" if seconds >= 0.1 else f"{seconds * 1e3:.3g} ms"


def table_row(job, seconds):
    """A Markdown row: our time, then each peer's with our speed-up and any target."""
    cells = []
    for name in job.peers:
        ratio = seconds[name] / seconds["linreg"]
        cell = f"{name} {milliseconds(seconds[name])}: {ratio:.{2 if ratio < 10 else 0}f}x"
        if name in job.targets:
            verdict = "met" if ratio >= job.targets[name] else "MISSED"
            cell = f"**{cell}** (target {round(job.targets[name], 2):g}x, {verdict})"
        cells.append(cell)
    return f"| {job.name} | {milliseconds(seconds['linreg'])} | {'; '.join(cells)} |"
