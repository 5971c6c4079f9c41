"""Dataclasses to and from JSON values, for the code that must run on the standard library alone."""

import json
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

T = TypeVar("T")
fields_of: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def plain(value: Any) -> Any:
    """For the `default` of `json.dumps`."""
    return {name: getattr(value, name) for name in fields_of(type(value))}


def encode(record: object) -> Any:
    return json.loads(json.dumps(record, default=plain))


def decode(kind: type[T], value: Any) -> T:
    """Raises ValueError unless `value` has the shape of `kind`."""
    try:
        found: T = _decode(kind, value)
    except (TypeError, KeyError, AttributeError) as error:
        raise ValueError(f"it is no {kind.__name__}: {error}") from None
    return found


def _decode(kind: Any, value: Any) -> Any:
    kind = getattr(kind, "__supertype__", kind)
    if type(value) is kind or kind is Any or (kind is float and type(value) is int):
        return value
    origin, parts = get_origin(kind), get_args(kind)
    if origin is list and type(value) is list:
        return [_decode(parts[0], each) for each in value]
    if origin is dict:
        return {key: _decode(parts[1], each) for key, each in value.items()}
    if origin is tuple:
        return tuple(_decode(part, each) for part, each in zip(parts, value, strict=True))
    if origin in (Union, UnionType) and parts[1] is NoneType:
        return None if value is None else _decode(parts[0], value)
    if origin is Literal and value in parts:
        return value
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: _decode(fields_of(kind)[name], each) for name, each in value.items()})
    if hasattr(kind, "_fields"):
        return kind(
            *(_decode(part, each) for part, each in zip(fields_of(kind).values(), value, strict=True))
        )
    raise TypeError(f"{value!r:.80} is no {kind}")
