"""Why a client could not connect. A closed port, a wrong password and an untrusted certificate all end as a timeout."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from kafka import errors

# A broker hangs up just after it refuses a login, and the client drops the refusal if it reads both at once. Which of
# them it reports is chance, so both get the same words.
REFUSALS = (errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError, errors.IllegalSaslStateError)
TLS_ALERT = f"Invalid frame length: {0x15030300}"  # its header, as a client without TLS reads it
HANG_UPS = ("socket disconnected", "Connection reset by peer", "Broken pipe", "UNEXPECTED_EOF", TLS_ALERT)
TURNED_AWAY = "the broker hung up: check security_protocol, sasl_mechanism, and the user name and password or token"
WAITING = (errors.NodeNotReadyError, errors.KafkaTimeoutError, errors.RequestTimedOutError)  # as the last try ends

connections = logging.getLogger("kafka.net.manager")
connections.setLevel(logging.WARNING)
connections.propagate = False
connections.addHandler(logging.NullHandler())  # or Python would print what nobody listens to


class _Listener(logging.Handler):
    """The client tells of each failed try only by logging while it handles the error."""

    def __init__(self) -> None:
        super().__init__()
        self.causes: set[str] = set()

    def emit(self, _: logging.LogRecord) -> None:
        fault = sys.exception()
        if isinstance(fault, REFUSALS) or any(words in str(fault) for words in HANG_UPS):
            self.causes |= {TURNED_AWAY}
        elif fault and not isinstance(fault, WAITING):
            self.causes |= {str(fault)}


@contextmanager
def naming_causes(servers: list[str]) -> Iterator[None]:
    listener = _Listener()
    connections.addHandler(listener)
    try:
        yield
    except errors.KafkaTimeoutError:
        causes = "; ".join(sorted(listener.causes)) or "no answer"
        raise errors.KafkaConnectionError(f"cannot connect to {', '.join(servers)} ({causes})") from None
    finally:
        connections.removeHandler(listener)
