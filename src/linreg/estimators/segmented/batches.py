"""Many sets of breaks scored and improved at once, from the running sums."""

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.estimators.segmented.sample import Kind, SortedFit
from linreg.estimators.segmented.spacing import Spacing
from linreg.estimators.segmented.sums import RunningSums, running_sums, sums_by_level

# A ridge at the level of rounding, so that a redundant column gains nothing and breaks nothing.
_RIDGE = 1e-14
_LEAST_IMPROVEMENT = 1e-13
# Gauss-Newton overshoots where a hinge crosses many values.
_STEP_LENGTHS = np.array([0.5, 0.2])[:, None]
_CELLS_AT_ONCE = 1_000_000


def _products(a: RunningSums, b: RunningSums, kind: Kind) -> Floats:
    """Products of the columns of two sets of breaks, less the base's part. Hinges come first."""
    rows = RunningSums(*(field[..., :, None] for field in a))
    columns = RunningSums(*(field[..., None, :] for field in b))
    # Columns on opposite sides share no rows. On one side they share those of the shorter.
    overlaps = rows.sides == columns.sides
    lead = (columns.anchors - rows.anchors) * rows.sides
    moment = np.minimum(rows.hinges[0], columns.hinges[0])
    last = (*range(1, a.steps.ndim), 0)  # puts the columns of the base last

    def net(whole: Floats, first: Floats, second: Floats) -> Floats:
        whole *= overlaps
        whole -= first[2:].transpose(last) @ second[2:].transpose(last).swapaxes(-1, -2)
        return whole

    if kind != "hinge":
        steps = net(np.minimum(rows.steps[0], columns.steps[0]), a.steps, b.steps)
    if kind == "jump":
        return steps
    hinges = net(np.minimum(rows.squares, columns.squares) + abs(lead) * moment, a.hinges, b.hinges)
    if kind == "hinge":
        return hinges
    upper = net(moment + np.maximum(lead, 0) * columns.steps[0], a.hinges, b.steps)
    lower = upper.swapaxes(-1, -2)
    if a is not b:
        lower = net(moment + np.maximum(-lead, 0) * rows.steps[0], a.steps, b.hinges)
    halves = np.concatenate([hinges, upper], -1), np.concatenate([lower, steps], -1)
    return np.concatenate(halves, -2)


def _solve(gram: Floats, targets: Floats) -> Floats:
    try:
        return np.asarray(np.linalg.solve(gram, targets[..., None])[..., 0], np.float64)
    except np.linalg.LinAlgError:  # rounding happened to cancel the ridge
        return np.asarray((np.linalg.pinv(gram) @ targets[..., None])[..., 0], np.float64)


class Scorer:
    """The fall in RSS from sets of breaks, which lie along the last axis of every array."""

    def __init__(self, fit: SortedFit, spacing: Spacing):
        self.fit, self.axis, self.spacing = fit, fit.axis, spacing
        self.is_hinge = fit.kind == "hinge"
        ((_, self._sums),) = running_sums(fit, len(fit.x))

    def _sums_at(self, breaks: Floats) -> RunningSums:
        sums, sites = self._sums, self.axis.sites(breaks)
        if self.fit.basis.levels:  # too many to hold for every site
            wanted = np.unique(sites)
            sums, levels = sums.at(wanted), sums_by_level(self.fit, wanted)
            sums = sums._replace(steps=np.vstack([sums.steps, levels.steps]))
            sums = sums._replace(hinges=np.vstack([sums.hinges, levels.hinges]))
            sites = wanted.searchsorted(sites)
        return sums.at(sites).moved(breaks) if self.is_hinge else sums.at(sites)

    def products(self, first: Floats, second: Floats) -> Floats:
        """The products of two sets of breaks' columns, with the base partialled out."""
        return _products(self._sums_at(first), self._sums_at(second), self.fit.kind)

    def equations(self, breaks: Floats, kind: Kind | None = None) -> tuple[Floats, Floats]:
        """The normal equations of the breaks' columns, with the base partialled out."""
        pieces = min(breaks.size * self.fit.basis.levels // _CELLS_AT_ONCE + 1, len(breaks))
        if pieces > 1 and breaks.ndim > 1:
            some = np.array_split(breaks, pieces)
            grams, sides = zip(*(self.equations(each, kind) for each in some), strict=True)
            return np.concatenate(grams), np.concatenate(sides)
        sums, kind = self._sums_at(breaks), kind or self.fit.kind
        gram = _products(sums, sums, kind)
        parts = [(sums.squares, sums.hinges[1])] if kind != "jump" else []
        parts += [(sums.steps[0], sums.steps[1])] if kind != "hinge" else []
        lengths, targets = np.concatenate(parts, axis=-1)
        diagonal = np.einsum("...ii->...i", gram)
        diagonal[...] = np.abs(diagonal) + _RIDGE * lengths
        return gram, targets

    def gains(self, breaks: Floats) -> Floats:
        """The fall in RSS, as a share of the base's, from each set: (..., k) gives (...)."""
        gram, targets = self.equations(breaks)
        gains = np.einsum("...i,...i", _solve(gram, targets), targets)
        # More than the whole RSS can only be rounding in a nearly singular set.
        return np.where(gains < 1 + 1e-6, gains, 0.0)

    def _newton_steps(self, breaks: Floats, is_held: Mask) -> Floats:
        """The joint move of hinges from Muggeo's (2003) linearisation, exact within the gaps."""
        sides, count = self._sums.sides[self.axis.sites(breaks)], breaks.shape[-1]
        gram, targets = self.equations(breaks, "both")
        diagonal = np.einsum("...ii->...i", gram)[..., count:]
        diagonal[is_held] = 1e100  # in effect, drops the column that would move the hinge
        slopes = _solve(gram, targets)
        steps = -sides * slopes[..., count:] / slopes[..., :count]
        return np.where(is_held | ~np.isfinite(steps), 0.0, steps)

    def _neighbours(self, breaks: Floats, offsets: Integers) -> Floats:
        """Each set with one break moved by each offset, and with hinges then refitted jointly.

        The RSS has a corner wherever a hinge meets a value, and Gauss-Newton stalls there. So
        a hinge's offsets count values and gaps in turn, and one on a value is held on it.
        """
        values, count = self.axis.values, breaks.shape[-1]
        moves = np.kron(np.eye(count, dtype=np.intp), offsets[:, None])
        sites = self.axis.sites(breaks)[:, None]
        if not self.is_hinge:
            return self.spacing.repair(values.take(sites + moves, mode="clip"))
        breaks = breaks[:, None]
        moves = np.vstack([np.zeros(count, np.intp), moves])
        states = 2 * sites + (breaks != values[sites]) + moves
        low, high = (values.take(end // 2, mode="clip") for end in (states, states + 1))
        starts = self.spacing.repair(np.where(moves, (low + high) / 2, breaks))
        steps = self._newton_steps(starts, starts == values[self.axis.sites(starts)])
        shorter = starts[:, :1] + steps[:, :1] * _STEP_LENGTHS
        return self.spacing.repair(np.concatenate([starts + steps, shorter, starts[:, 1:]], axis=1))

    def climb(self, breaks: Floats, offsets: Integers, rounds: int) -> tuple[Floats, Floats]:
        """Each set moved to its best neighbour until none is better: distinct sets, best first."""
        breaks, gains = self.ranked(breaks)
        active = np.arange(len(breaks))
        for _ in range(rounds):
            trials = self._neighbours(breaks[active], offsets)
            scores = self.gains(trials)
            best = np.arange(len(active)), scores.argmax(axis=1)
            improves = scores[best] > gains[active] + _LEAST_IMPROVEMENT
            active = active[improves]
            breaks[active], gains[active] = trials[best][improves], scores[best][improves]
            active = active[np.unique(gains[active].round(12), return_index=True)[1]]
            if not len(active):
                break
        return self.ranked(breaks, gains)

    def ranked(self, breaks: Floats, gains: Floats | None = None) -> tuple[Floats, Floats]:
        """The sets in falling order of gain, with one kept of any that are equally good."""
        gains = self.gains(breaks) if gains is None else gains
        order = np.unique(-gains.round(13), return_index=True)[1]
        return breaks[order], gains[order]
