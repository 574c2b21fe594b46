"""Consecutive rows, condensed. Two such parts join into one."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from linreg.data.variables import Variable
from linreg.design.condensed import restated
from linreg.design.conversion import Converter, Span
from linreg.estimators.streaming.level_means import RunningLevelMeans
from linreg.estimators.streaming.outer_rows import OuterRows
from linreg.estimators.streaming.pass_record import joined_levels, joined_variables
from linreg.estimators.streaming.row_statistics import Moments, RowStatistics
from linreg.estimators.streaming.summed_columns import Levels, SummedColumns
from linreg.formula.syntax import Name, Node
from linreg.linalg import condensing
from linreg.linalg.extended import Pair, exact_sum
from linreg.linalg.solver import OutOfRangeError, row_lengths
from linreg.model.solving import out_of_range


@dataclass
class Part:
    """Some rows, in the ``summed`` columns for these levels and origins."""

    summed: SummedColumns
    variables: tuple[Variable, ...]
    levels: Levels
    origins: Mapping[Node, float]
    rows: Pair
    """Shape (w, w), with their cross products."""
    statistics: RowStatistics
    outer: OuterRows | None
    """Without the response. None if it would cost too much."""
    level_means: RunningLevelMeans | None = None
    """If a factor is absorbed."""
    is_whole: bool = True
    """False once it has met a part that absorbs another `SummedColumns.large` factor, or none."""

    @functools.cached_property
    def span(self) -> Span:
        return self.summed.span(self.variables, self.levels, self.origins)

    @contextlib.contextmanager
    def naming_columns(self) -> Iterator[None]:
        """Make the error for a column that is too large or small say which it is."""
        try:
            yield
        except OutOfRangeError as error:
            raise out_of_range(self.summed.label(self.span.columns[error.args[0]])) from None

    def moved(
        self, variables: tuple[Variable, ...], levels: Levels, origins: Mapping[Node, float]
    ) -> "Part":
        """The same rows, in the columns for more levels and about other origins."""
        part = replace(self, variables=variables, levels=levels, origins=origins)
        weights = Converter(self.span).matrix(part.span)
        part.rows = restated(self.rows, weights)
        part.outer = self.outer and self.outer.restated(weights.high[:-1, :-1])
        part.level_means = self.level_means and self.level_means.restated(weights)
        return part

    def joined(self, later: "Part") -> "Part":
        """The rows of both, about their common means."""
        if self.summed.large != later.summed.large or not (self.is_whole and later.is_whole):
            return replace(self if self.summed.large else later, is_whole=False)
        variables = joined_variables(self.variables, later.variables)
        later = later.redated(variables)
        levels = {name: joined_levels(own, later.levels[name]) for name, own in self.levels.items()}
        origins = means_of(self.weighted_moments(), later.weighted_moments())
        both, other = (each.moved(variables, levels, origins) for each in (self, later))
        both.statistics = self.statistics.joined(later.statistics)
        stacked = Pair(*map(np.hstack, zip(both.rows, other.rows, strict=True)))
        with np.errstate(all="ignore"), both.naming_columns():
            run = condensing.start(stacked, both.statistics.totals.observations)
            both.rows = condensing.condensed(run)
            both.outer = both.outer and other.outer and both.outer.joined(other.outer, run)
            if both.level_means and (more := other.level_means):
                both.level_means = both.level_means.joined(more.recoded(later.variables, variables))
        return both

    def redated(self, variables: tuple[Variable, ...]) -> "Part":
        """The part with its dates counted as these variables count theirs."""
        pairs = list(zip(self.variables, variables, strict=True))
        days = np.array([new.days_to(old) for old, new in pairs])
        by_node: dict[Node, float] = {
            Name(0, old.name): new.days_to(old) for old, new in pairs if old.holds_dates
        }
        own = self.statistics
        statistics = own._replace(
            lowest=own.lowest + days,
            highest=own.highest + days,
            sample=own.sample + np.append(days, 0)[:, None],
            moments={x: each.moved(by_node.get(x, 0)) for x, each in own.moments.items()},
        )
        dated = tuple(old._replace(origin=new.origin) for old, new in pairs)
        origins = {x: origin + by_node.get(x, 0) for x, origin in self.origins.items()}
        return replace(self, variables=dated, origins=origins, statistics=statistics)

    def weighted_moments(self) -> dict[Node, Moments]:
        """Each atom's mean and spread, from its regression on the column of ones."""
        rows, moments = self.rows.high, {}
        ones = rows[0]
        for i, (_, powers, codes, _) in enumerate(self.span.columns):
            if len(powers) == 1 and powers[0][1] == 1 and not codes:
                node = self.summed.atoms[powers[0][0]].node
                shift = float(rows[i] @ (ones / (ones @ ones)))
                mean = exact_sum(self.origins[node], shift)
                length = row_lengths(rows[i : i + 1] - shift * ones).item()
                moments[node] = Moments(self.statistics.totals.total_weight, mean, length)
        return moments


def means_of(*moments: Mapping[Node, Moments]) -> dict[Node, float]:
    """Each atom's mean over all the rows that these `Part.weighted_moments` are of."""
    return {
        node: functools.reduce(Moments.joined, (each[node] for each in moments)).mean.high
        for node in moments[0]
    }
