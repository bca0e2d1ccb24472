"""Storing the records of many small requests in one transaction, whose fixed cost they then share."""

import asyncio
from collections import deque
from collections.abc import Callable
from itertools import accumulate, chain

import numpy as np
from starlette.concurrency import run_in_threadpool

from filters.arrays import Mask
from monitor.formats.decoded import Messages
from monitor.formats.pieces import TooLargeError
from monitor.pipeline.model import Screened

ENOUGH_MESSAGES = 5_000

_Request = tuple[Messages, asyncio.Future[Mask]]


class Gathering:
    """Requests that come while a batch is being stored make up the next one. A lone request waits for nothing."""

    def __init__(self, take: Callable[[Messages], Screened]) -> None:
        self._take = take
        self._waiting: deque[_Request] = deque()
        self._worker: asyncio.Task[None] | None = None

    async def take(self, messages: Messages) -> Mask:
        """Whether each of the request's records is fit, once they are stored."""
        stored: asyncio.Future[Mask] = asyncio.get_running_loop().create_future()
        self._waiting.append((messages, stored))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await asyncio.shield(stored)

    async def _work(self) -> None:
        while self._waiting:
            batch, size = [], 0
            while self._waiting and size < ENOUGH_MESSAGES:
                batch.append(self._waiting.popleft())
                size += len(batch[-1][0].values)
            await self._answer(batch)

    async def _answer(self, batch: list[_Request]) -> None:
        try:
            fits = await run_in_threadpool(self._take_together, [messages for messages, _ in batch])
        except Exception as error:
            for request in batch:
                if isinstance(error, TooLargeError) and len(batch) > 1:  # alone, it may not be
                    await self._answer([request])
                else:
                    request[1].set_exception(error)
        else:
            for (_, stored), fit in zip(batch, fits, strict=True):
                stored.set_result(fit)

    def _take_together(self, requests: list[Messages]) -> list[Mask]:
        values = list(chain.from_iterable(request.values for request in requests))
        headers = list(chain.from_iterable(request.headers or [()] * len(request.values) for request in requests))
        screened = self._take(Messages(values, headers))
        ends = list(accumulate(len(request.values) for request in requests))
        return np.split(screened.verdicts.fit, screened.decoded.message.searchsorted(ends[:-1]))
