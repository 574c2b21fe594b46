"""Where the chunks come from. A pass summarises runs of chunks, and merges neighbouring runs."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from linreg.data.tables import Table, as_table
from linreg.errors import ArgumentError, DataError, OptionError, check_option
from linreg.progress import progress_bar

Summary = TypeVar("Summary")
Chunks = Iterable[tuple[int, Table]]
"""Tables with their numbers, from 1."""

_EXAMPLE = "lambda: pd.read_csv(path, chunksize=100_000)"


class ChunkSource(Protocol):
    """A stream or a Dask frame, as the fit sees it."""

    @property
    def piece(self) -> str:
        """What a message calls one chunk."""

    @property
    def why_no_rows(self) -> str: ...

    @property
    def can_repeat(self) -> bool: ...

    def first(self) -> Any:
        """A table that shows the columns' names and kinds. Looking does not use it up."""

    def require_repeats(self, what: str) -> None:
        """Refuse what needs more than one pass, if there can be only one."""

    def reduce(
        self,
        names: Sequence[str],
        summarise: Callable[[Chunks], Summary],
        merge: Callable[[Summary, Summary], Summary],
    ) -> Summary:
        """One pass over the named columns. ``merge`` gets the earlier rows first."""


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


class Stream:
    """A `ChunkSource` from an iterable of tables, or from a function that returns one afresh."""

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

    def require_repeats(self, what: str) -> None:
        if not self.can_repeat:
            raise OptionError(
                f"{what} needs a second pass over the data, and these chunks can be read only "
                f"once. Give chunks as a callable that starts the stream again: {_EXAMPLE}."
            )

    def reduce(
        self,
        names: Sequence[str],
        summarise: Callable[[Chunks], Summary],
        merge: Callable[[Summary, Summary], Summary],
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
