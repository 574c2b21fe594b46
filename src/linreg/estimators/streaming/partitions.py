"""A Dask frame as a source: a task for each partition, and a tree of merges."""

import functools
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

from linreg.data.tables import as_table
from linreg.estimators.streaming.sources import Chunks, Summary

_FAN_IN = 8


class Partitions:
    """A `ChunkSource` whose tasks run where Dask sends them: on the caller's client, if any."""

    piece = "partition"
    can_repeat = True
    why_no_rows = (
        "A fit of a Dask frame keeps none. Give cov= to ols, use predict() on each partition, or "
        "fit a sample that you have computed."
    )

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def first(self) -> Any:
        return self._frame._meta

    def require_repeats(self, what: str) -> None:
        """A partition can always be computed again."""

    def reduce(
        self,
        names: Sequence[str],
        summarise: Callable[[Chunks], Summary],
        merge: Callable[[Summary, Summary], Summary],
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
