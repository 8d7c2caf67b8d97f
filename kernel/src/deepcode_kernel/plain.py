"""Turns values into plain JSON data and back, and makes such data safe to share."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import attrs

if TYPE_CHECKING:
    from cattrs import Converter

T = TypeVar("T")

if TYPE_CHECKING:
    from attrs import frozen as frozen
else:

    def frozen(cls):
        """`attrs.frozen`, with shared methods: compiling each class's own slows start-up by 5%."""
        cls.__eq__ = lambda self, other: type(other) is type(self) and _row(self) == _row(other)
        cls.__hash__ = lambda self: hash(_row(self))
        cls.__repr__ = lambda self: f"{cls.__name__}({attrs.asdict(self, recurse=False)})"
        return attrs.frozen(cls, eq=False, repr=False)

    def _row(value):
        return tuple([getattr(value, name) for name in value.__match_args__])


def clean(text: str) -> str:
    """Replace lone surrogates, one of which would make the API refuse every later request."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("this value is read-only; make a changed copy with attrs.evolve")


class _FrozenDict(dict[str, Any]):
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class _FrozenList(list[Any]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def freeze(data: Any) -> Any:
    """A copy of JSON data that cannot be changed in place. `copy.deepcopy` thaws it."""
    if isinstance(data, str):
        return clean(data)
    if isinstance(data, _FrozenDict | _FrozenList):
        return data
    if isinstance(data, Mapping):
        return _FrozenDict((clean(key), freeze(item)) for key, item in data.items())
    return _FrozenList(map(freeze, data)) if isinstance(data, list | tuple) else data


def to_plain(value: Any) -> Any:
    """JSON data for a value, without the fields that have their default."""
    if attrs.has(type(value)):
        fields = ((field, getattr(value, field.name)) for field in attrs.fields(type(value)))
        return {field.name: to_plain(item) for field, item in fields if item != field.default}
    return [to_plain(item) for item in value] if isinstance(value, tuple) else value


def from_plain(data: Any, kind: type[T]) -> T:
    """The value that `to_plain` was given. Unknown fields are ignored."""
    return _converter().structure(data, kind)


@cache
def _converter() -> "Converter":
    from cattrs import Converter

    return Converter(detailed_validation=False)
