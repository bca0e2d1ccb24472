"""Learned state as bytes: MessagePack of typed structs, with numpy arrays inside. Opening it runs no code."""

from typing import Any, TypeVar

import msgspec
import numpy as np

Stored = TypeVar("Stored")


def pack(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_plain)


def unpack(data: bytes | msgspec.Raw, kind: type[Stored]) -> Stored:
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_array)


def _plain(value: object) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.dtype.str, value.shape, value.tobytes()
    raise TypeError(f"cannot store a {type(value).__name__}")


def _array(_: type, stored: Any) -> Any:
    dtype, shape, data = stored
    return np.frombuffer(data, dtype).reshape(shape).copy()
