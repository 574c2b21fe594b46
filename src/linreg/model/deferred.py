"""A part of a state that is costly, and so is worked out only if it is read."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

_Record = TypeVar("_Record")


def deferred(find: Callable[[], _Record], **known: Any) -> _Record:
    """Stands for the named tuple ``find()``, which is called once more than ``known`` is read."""
    return cast(_Record, _Deferred(find, known))


class _Deferred:
    def __init__(self, find: Callable[[], Any], known: dict[str, Any]) -> None:
        vars(self).update(known, _find=functools.cache(find))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._find(), name)

    def __iter__(self) -> Iterator[Any]:
        yield from self._find()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as the record itself."""
        return type(self._find()), tuple(self)
