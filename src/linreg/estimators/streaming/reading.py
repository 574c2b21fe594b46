"""Passes over a source, in which each chunk becomes checked rows."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from linreg.data.columns import Labels
from linreg.data.gathering import copy_complete, encode_others
from linreg.data.rows import Rows, Weighting
from linreg.data.tables import Table
from linreg.data.totals import Ending
from linreg.data.variables import Request, Variable
from linreg.design.preparation import too_few_rows
from linreg.design.weighting import weights_in
from linreg.errors import DataError, ModelError
from linreg.estimators.streaming.pass_record import PassRecord, dated, joined_variables
from linreg.estimators.streaming.sources import Chunks, ChunkSource, Merge, Summary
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
    """The dates' origin, once a pass has found it. Until then, the first chunk's earliest."""
    variables: tuple[Variable, ...] | None = None
    """The variables of the finished design, for passes after the fit."""
    is_only_pass: bool = False
    """If so, there is no other to compare its rows with."""
    is_first_pass: bool = True

    @property
    def names(self) -> list[str]:
        """The columns that a chunk must have."""
        given = self.weights.columns if isinstance(self.weights, Weighting) else [self.weights]
        weights = (each for each in (*given, self.freq) if isinstance(each, str))
        requested = (name for name, _ in self.model.requests)
        return list(dict.fromkeys([*requested, *weights, *self.groupings]))

    def read(
        self, number: int, table: Table, before: PassRecord | None
    ) -> tuple[Chunk, PassRecord]:
        """The chunk, and the record up to and including it."""
        count = len(self.model.requests)
        requests = (*self.model.requests, *(Request(name, True) for name in self.groupings))
        endings: list[Ending] = []
        inspect = (lambda *seen: endings.append(Ending.of(*seen))) if self.is_first_pass else None
        weighting = self.weights if isinstance(self.weights, Weighting) else None
        rows, others = copy_complete(
            table,
            requests,
            None,
            weights_in(table, weighting) if weighting else self.weights,
            self.freq,
            None,
            self.missing,
            compared=self.model.compared,
            inspect=inspect,
        )
        kept, rows.weighting = rows.in_source, weighting
        clusters = [others.pop(i) for i in range(count, len(requests))]
        labels = [
            each._replace(codes=each.codes[kept]) for each in clusters if isinstance(each, Labels)
        ]
        rows = replace(rows, values=rows.values[:count], variables=rows.variables[:count])
        named = dict(zip(self.groupings, labels, strict=True))
        own = PassRecord.of(rows, others, named, not self.is_only_pass, next(iter(endings), None))
        record = own if before is None else before.joined(own)
        if own.variables and record.variables:
            record.refuse_disguised(before or own._replace(variables=None))
            if self.variables and joined_variables(self.variables, own.variables) != self.variables:
                raise _changed_stream()
            if others:
                encode_others(rows, others, self.variables or dated(record.variables, self.origin))
        return Chunk(number, rows, labels), record


class Passes:
    """Runs passes over a source, and makes sure that each sees the same rows."""

    def __init__(self, source: ChunkSource, reader: Reader) -> None:
        self.source, self.reader = source, reader
        self.record: PassRecord | None = None

    def run(
        self, summarise: Callable[[Iterable[Chunk]], Summary | None], merge: Merge[Summary]
    ) -> tuple[PassRecord, Summary]:
        """One pass: what it saw, and the chunks' summary. Some row must be usable."""
        record, summary = self.source.reduce(
            self.reader.names,
            functools.partial(_summarised, self.source.piece, self.reader, summarise),
            functools.partial(_merged, merge),
        )
        first = self.record or record
        if (record.counts, record.checksum) != first[:2]:
            raise _changed_stream()
        if record.ending and record.variables:
            record.ending.refuse_total(record.variables)
        if summary is None:
            model = self.reader.model
            raise too_few_rows(record.counts, 0, len(model.terms) + model.intercept)
        self.record, self.reader = record, replace(self.reader, is_first_pass=False)
        return record, summary

    def fold(
        self, of_chunk: Callable[[Chunk], Summary], merge: Merge[Summary]
    ) -> tuple[PassRecord, Summary]:
        """`run` for a summary that is cheap to merge after every chunk."""
        return self.run(functools.partial(_folded, of_chunk, merge), merge)


def _changed_stream() -> DataError:
    """The error for a pass that sees other rows than the first did."""
    return DataError(
        "The data were not the same when they were read again. Each pass must see the same rows: "
        "open the file anew in the callable, seed whatever is random, or persist() a Dask frame."
    )


def _summarised(
    piece: str, reader: Reader, summarise: Callable[[Iterable[Chunk]], Summary], chunks: Chunks
) -> tuple[PassRecord, Summary]:
    record: PassRecord | None = None
    current = 0

    def usable() -> Iterator[Chunk]:
        nonlocal record, current
        for current, table in chunks:
            if table.length or record is None:
                chunk, record = reader.read(current, table, record)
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
    if record is None:  # the chunks that were there at first are gone
        raise _changed_stream()
    return record, summary


def _merged(
    merge: Merge[Summary],
    earlier: tuple[PassRecord, Summary | None],
    later: tuple[PassRecord, Summary | None],
) -> tuple[PassRecord, Summary | None]:
    record = earlier[0].joined(later[0])
    if earlier[1] is None or later[1] is None:
        return record, later[1] if earlier[1] is None else earlier[1]
    return record, merge(earlier[1], later[1])


def _folded(
    of_chunk: Callable[[Chunk], Summary], merge: Merge[Summary], chunks: Iterable[Chunk]
) -> Summary | None:
    summaries = map(of_chunk, chunks)
    first = next(summaries, None)
    return None if first is None else functools.reduce(merge, summaries, first)
