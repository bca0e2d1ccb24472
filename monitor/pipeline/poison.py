"""Keeping one record that breaks the code from blocking its partition for ever."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from filters.arrays import Integers
from filters.records import Records
from monitor.formats.decoded import Decoded

Result = TypeVar("Result")

log = logging.getLogger(__name__)


def despite_poison(work: Callable[[Decoded], Result], decoded: Decoded) -> Result:
    """A record that makes the work fail becomes unreadable. A failure that no record explains is raised."""
    try:
        return work(decoded)
    except Exception as error:
        culprits = dict(_culprits(work, decoded.records, np.arange(len(decoded.records))))
        log.error(
            "%d records could not be checked (%s). They are logged as unfit.", len(culprits), type(error).__name__
        )
    rows = [{} if row in culprits else decoded.records.row(row) for row in range(len(decoded.records))]
    return work(replace(decoded, records=Records.from_rows(rows), faults=decoded.faults | culprits))


def _culprits(work: Callable[[Decoded], object], records: Records, rows: Integers) -> Iterator[tuple[int, str]]:
    try:
        work(Decoded(records.take(rows), rows, bytes))
    except Exception as error:
        if len(rows) == 1:
            yield int(rows[0]), f"the record could not be checked: {type(error).__name__}: {error}"
        else:
            for half in np.array_split(rows, 2):
                yield from _culprits(work, records, half)
