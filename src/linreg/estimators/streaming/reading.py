"""Passes over a source, in which each chunk becomes checked rows."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from linreg.arrays import Integers
from linreg.data.columns import Labels
from linreg.data.gathering import copy_complete, encode_others
from linreg.data.rows import Rows
from linreg.data.tables import Table
from linreg.data.totals import Ending
from linreg.data.variables import Request, Variable
from linreg.errors import DataError, ModelError
from linreg.estimators.streaming.census import Census, dated, joined_variables
from linreg.estimators.streaming.sources import Chunks, Source, Summary
from linreg.formula.model import Model


class Chunk(NamedTuple):
    """A chunk that has a usable row."""

    number: int
    rows: Rows
    clusters: list[Labels]
    """For each grouping, the labels of those rows."""


@dataclass(frozen=True)
class Reader:
    """How to read a chunk. It travels to the workers."""

    model: Model
    weights: Any
    freq: Any
    groupings: tuple[str, ...]
    missing: str
    origin: tuple[int, int] | None = None
    """That of the dates, once a pass has found it. Until then, the first chunk's earliest."""
    variables: tuple[Variable, ...] | None = None
    """Those of the finished design, for passes after the fit."""
    is_only_pass: bool = False
    """If so, there is no other to compare its rows with."""
    is_first_pass: bool = True

    @property
    def names(self) -> list[str]:
        weights = (each for each in (self.weights, self.freq) if isinstance(each, str))
        requested = (name for name, _ in self.model.requests)
        return list(dict.fromkeys([*requested, *weights, *self.groupings]))

    def read(self, number: int, table: Table, before: Census | None) -> tuple[Chunk, Census]:
        """The chunk, and the census up to and including it."""
        count = len(self.model.requests)
        requests = (*self.model.requests, *(Request(name, True) for name in self.groupings))
        endings: list[Ending] = []
        rows, others = copy_complete(
            table,
            requests,
            None,
            self.weights,
            self.freq,
            None,
            self.missing,
            compared=self.model.compared,
            inspect=(lambda *seen: endings.append(Ending.of(*seen)))
            if self.is_first_pass
            else None,
        )
        kept: Integers | slice = slice(None) if rows.positions is None else rows.positions
        clusters = [others.pop(i) for i in range(count, len(requests))]
        labels = [
            each._replace(codes=each.codes[kept]) for each in clusters if isinstance(each, Labels)
        ]
        rows = replace(rows, values=rows.values[:count], variables=rows.variables[:count])
        named = dict(zip(self.groupings, labels, strict=True))
        own = Census.of(rows, others, named, not self.is_only_pass, next(iter(endings), None))
        census = own if before is None else before.joined(own)
        if own.variables and census.variables:
            census.refuse_disguised(before or own._replace(variables=None))
            if self.variables and joined_variables(self.variables, own.variables) != self.variables:
                raise changed_stream()
            if others:
                encode_others(rows, others, self.variables or dated(census.variables, self.origin))
        return Chunk(number, rows, labels), census


class Passes:
    """Runs passes over a source, and makes sure that each sees the same rows."""

    def __init__(self, source: Source, reader: Reader) -> None:
        self.source, self.reader = source, reader
        self.census: Census | None = None

    def run(
        self,
        summarise: Callable[[Iterable[Chunk]], Summary | None],
        merge: Callable[[Summary, Summary], Summary],
    ) -> tuple[Census, Summary | None]:
        """The summary is None if no row is usable."""
        census, summary = self.source.reduce(
            self.reader.names,
            functools.partial(_summarised, self.source.piece, self.reader, summarise),
            functools.partial(_merged, merge),
        )
        first = self.census or census
        if not (census and first) or (census.counts, census.checksum) != first[:2]:
            raise changed_stream()
        if census.ending and census.variables:
            census.ending.refuse_total(census.variables)
        self.census, self.reader = census, replace(self.reader, is_first_pass=False)
        return census, summary

    def fold(
        self, of_chunk: Callable[[Chunk], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> tuple[Census, Summary | None]:
        """`run` for a summary that is cheap to merge after every chunk."""
        return self.run(functools.partial(_folded, of_chunk, merge), merge)


def changed_stream() -> DataError:
    return DataError(
        "The data were not the same when they were read again. Each pass must see the same rows: "
        "open the file anew in the callable, seed whatever is random, or persist() a Dask frame."
    )


def _summarised(
    piece: str, reader: Reader, summarise: Callable[[Iterable[Chunk]], Summary], chunks: Chunks
) -> tuple[Census | None, Summary]:
    census: Census | None = None
    current = 0

    def usable() -> Iterator[Chunk]:
        nonlocal census, current
        for current, table in chunks:
            if table.length or census is None:
                chunk, census = reader.read(current, table, census)
                if chunk.rows.length:
                    yield chunk
                del chunk  # or two would be held at once
            current = 0

    try:
        summary = summarise(usable())
    except (DataError, ModelError) as error:
        if current:
            error.args = (f"In {piece} {current:,}: {error}",)
        raise
    return census, summary


def _merged(
    merge: Callable[[Summary, Summary], Summary],
    earlier: tuple[Census | None, Summary | None],
    later: tuple[Census | None, Summary | None],
) -> tuple[Census | None, Summary | None]:
    assert earlier[0] is not None
    assert later[0] is not None
    census = earlier[0].joined(later[0])
    if earlier[1] is None or later[1] is None:
        return census, later[1] if earlier[1] is None else earlier[1]
    return census, merge(earlier[1], later[1])


def _folded(
    of_chunk: Callable[[Chunk], Summary],
    merge: Callable[[Summary, Summary], Summary],
    chunks: Iterable[Chunk],
) -> Summary | None:
    summaries = map(of_chunk, chunks)
    first = next(summaries, None)
    return None if first is None else functools.reduce(merge, summaries, first)
