"""Where the chunks come from. A pass summarises runs of chunks, and merges neighbouring runs."""

import functools
import itertools
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from linreg.data.tables import Table, as_table
from linreg.errors import ArgumentError, DataError, OptionError, check_option
from linreg.progress import progress_bar

Summary = TypeVar("Summary")
Merge = Callable[[Summary, Summary], Summary]
"""Joins the summaries of neighbouring rows, the earlier first."""
Chunks = Iterable[tuple[int, Table]]
"""Tables with their numbers, from 1."""

_EXAMPLE = "lambda: pd.read_csv(path, chunksize=100_000)"
_FAN_IN = 8


class ChunkSource(ABC):
    """A stream or a Dask frame, as the fit sees it."""

    piece: str
    """What a message calls one chunk."""
    why_no_rows: str
    can_repeat = True

    def require_repeats(self, what: str) -> None:
        """Refuse what needs more than one pass, if there can be only one."""
        if not self.can_repeat:
            raise OptionError(
                f"{what} needs a second pass over the data, and these chunks can be read only "
                f"once. Give chunks as a callable that starts the stream again: {_EXAMPLE}."
            )

    @abstractmethod
    def first(self) -> Any:
        """A table that shows the columns' names and kinds. Looking does not use it up."""

    @abstractmethod
    def reduce(
        self, names: Sequence[str], summarise: Callable[[Chunks], Summary], merge: Merge[Summary]
    ) -> Summary:
        """One pass over the named columns."""


class _Numbered(NamedTuple):
    number: int
    given: Any
    table: Table


def _with_rows(chunks: Iterable[Any]) -> Iterator[_Numbered]:
    """An empty chunk may lack the columns, or their types. One is used only if all are empty."""
    empty, has_rows = None, False
    for number, chunk in enumerate(chunks, 1):
        table = as_table(chunk, f"Chunk {number}")
        if table.names and table.length:
            has_rows = True
            yield _Numbered(number, chunk, table)
        elif empty is None or not empty.table.names:
            empty = _Numbered(number, chunk, table)
    if empty and not has_rows:
        yield empty


class Stream(ChunkSource):
    """An iterable of tables, or a function that returns one afresh."""

    piece = "chunk"
    why_no_rows = (
        "A streamed fit keeps none. Give cov= to ols_stream, use predict() on each chunk, or fit a "
        "sample with ols."
    )

    def __init__(self, chunks: Any, progress: bool) -> None:
        check_option("progress", progress, (True, False))
        is_table = isinstance(chunks, Mapping | str | bytes) or hasattr(chunks, "shape")
        if is_table or not (callable(chunks) or isinstance(chunks, Iterable)):
            raise ArgumentError(
                f"chunks must be an iterable of tables, not {type(chunks).__name__}: for example "
                f"{_EXAMPLE}. One table, or a Dask frame, goes to ols."
            )
        self._chunks, self._progress, self._passes = chunks, progress, 0
        self._begun: Iterator[_Numbered] | None = None
        self.can_repeat = callable(chunks) or isinstance(chunks, Collection)

    def first(self) -> Any:
        begun = self._begin()
        for numbered in begun:
            self._begun = itertools.chain(iter([numbered]), begun)
            return numbered.given
        raise DataError("The stream has no chunks. An iterator that was read before is used up.")

    def _begin(self) -> Iterator[_Numbered]:
        begun, self._begun = self._begun, None
        if begun is not None:
            return begun
        chunks = self._chunks() if callable(self._chunks) else self._chunks
        if not isinstance(chunks, Iterable) or hasattr(chunks, "shape"):
            raise ArgumentError(
                f"chunks() must return an iterable of tables, not {type(chunks).__name__}: for "
                f"example {_EXAMPLE}."
            )
        return _with_rows(chunks)

    def reduce(
        self, names: Sequence[str], summarise: Callable[[Chunks], Summary], merge: Merge[Summary]
    ) -> Summary:
        self._passes += 1
        options = {"desc": f"pass {self._passes}", "unit": " rows", "unit_scale": True}
        with progress_bar(self._progress, **options) as show:
            return summarise(self._tables(show))

    def _tables(self, show: Callable[[int], object]) -> Chunks:
        done = 0
        for number, _, table in self._begin():
            yield number, table
            show(done := done + table.length)


class Partitions(ChunkSource):
    """A Dask frame: a task for each partition, then a tree of merges, on any client in use."""

    piece = "partition"
    why_no_rows = (
        "A fit of a Dask frame keeps none. Give cov= to ols, use predict() on each partition, or "
        "fit a sample that you have computed."
    )

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def first(self) -> Any:
        return self._frame._meta

    def reduce(
        self, names: Sequence[str], summarise: Callable[[Chunks], Summary], merge: Merge[Summary]
    ) -> Summary:
        from dask.delayed import delayed  # whoever has the frame has Dask

        table = as_table(self.first(), "data")
        for name in names:  # a mistyped one is named beside all the columns, and before any work
            table.column(name)
        # Choosing the columns first lets a reader such as read_parquet skip the others.
        wanted = {unicodedata.normalize("NFC", name) for name in names}
        keys = [
            key for key in self._frame.columns if unicodedata.normalize("NFC", str(key)) in wanted
        ]
        partitions = self._frame[keys].to_delayed()
        # Not partial functions: Dask looks inside those, and takes their records apart.
        leaf = delayed(lambda number, each: summarise([(number, as_table(each, "data"))]))
        node = delayed(lambda *summaries: functools.reduce(merge, summaries))
        level = [leaf(number, each) for number, each in enumerate(partitions, 1)]
        while len(level) > 1:
            level = [node(*level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        return level[0].compute()  # type: ignore[no-any-return]
