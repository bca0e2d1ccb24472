"""Opening a baseline file. The gate reads its own part of it, and the monitor all of it."""

from pathlib import Path

import msgspec

from filters.archive import Stored, unpack
from filters.errors import InputError

FORMAT = 1


class _Header(msgspec.Struct):
    format: int


def read_baseline(file: Path, kind: type[Stored], what: str = "baseline") -> Stored:
    try:
        data = file.read_bytes()
        if (found := unpack(data, _Header).format) > FORMAT:
            raise InputError(f"{file} has format {found}, and this release reads {FORMAT}. Upgrade driftgate.")
        return unpack(data, kind)
    except OSError as error:
        raise InputError(f"The {what} {file} cannot be read: {error.strerror}.") from None
    except msgspec.DecodeError as error:
        raise InputError(f"{file} is damaged, or is no {what}: {error}") from None
