"""Publishing the records that were picked for labelling, at least once each."""

import logging
from contextlib import closing

from monitor.formats.json_text import write_json
from monitor.service import Service
from monitor.sources.kafka.clients import Clients
from monitor.sources.kafka.sender import Outgoing, Sender, SendingError
from monitor.store import kept

AT_ONCE = 500
PAUSE_SECONDS = 1.0

log = logging.getLogger(__name__)


class RequestPublisher:
    def __init__(self, service: Service, model: str, topic: str, clients: Clients) -> None:
        self.part = f"label_requests/{model}"
        self._service, self._model, self._topic, self._clients = service, model, topic, clients

    def run(self) -> None:
        """Until the daemon stops or something fails."""
        with closing(Sender(self._clients)) as sender:
            sender.reach(self._topic)  # before the store is locked
            while not self._service.stopping.is_set():
                count = self._publish_some(sender)
                self._service.report(self.part, None)
                if count < AT_ONCE:
                    self._service.stopping.wait(PAUSE_SECONDS)

    def _publish_some(self, sender: Sender) -> int:
        with self._service.store.writing(self._model) as scope:
            if not (requests := kept.unpublished_requests(scope, AT_ONCE)):
                return 0
            messages = self._messages(requests)
            outcome = sender.send(messages)
            kept.mark_published(scope, [*outcome.sent, *outcome.refused])
        for request in requests:
            if error := outcome.refused.get(request.key):
                self._service.models[self._model].count_error("kafka")
                log.error("%s: %s refuses the request to label %r: %s", self._model, self._topic, request.id, error)
        if outcome.trouble:
            raise SendingError(outcome.trouble)
        return len(requests)

    def _messages(self, requests: list[kept.Request]) -> dict[int, Outgoing]:
        """They hold the inputs alone: a labeller who sees the prediction tends to agree with it."""
        model = self._service.models[self._model].model
        messages = {}
        for request, inputs in zip(requests, model.questions([request.content for request in requests]), strict=True):
            body = {"id": request.id, "model": model.name, "probability": request.probability, "record": inputs}
            messages[request.key] = Outgoing(self._topic, write_json(body), (request.id or "").encode())
        return messages
