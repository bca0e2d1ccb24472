"""Memory goes by the rows times the columns that a model reads, which the size of the messages does not tell."""

from collections.abc import Iterator
from dataclasses import replace

from filters.errors import InputError
from monitor.formats.decoded import MOST_VALUES, Decoded, Decoder, Messages

ROWS_A_PIECE, VALUES_A_PIECE = 32_768, 2_000_000
MOST_ROWS_TOGETHER = 200_000


class TooLargeError(InputError):
    """These messages are too much to be taken as one."""


def rows_a_piece(decoder: Decoder) -> int:
    return min(ROWS_A_PIECE, max(VALUES_A_PIECE // decoder.width, 1))


def in_pieces(decoder: Decoder, messages: Messages) -> Iterator[tuple[Decoded, int]]:
    """Each piece, with the number of messages that it came from. A message's rows stay together."""
    start, rows = 0, rows_a_piece(decoder)
    while values := messages.values[start : start + rows]:
        decoded = decoder.decode(Messages(values, messages.headers[start : start + rows], rows))
        yield decoded, (count := len(values) - decoded.unread)
        start += count


def in_one_piece(decoder: Decoder, messages: Messages) -> Decoded:
    most = min(MOST_ROWS_TOGETHER, MOST_VALUES // decoder.width)
    if len(messages.values) <= most:
        decoded = decoder.decode(replace(messages, enough_rows=most + 1))
        if len(decoded.records) <= most:
            return decoded
    raise TooLargeError(f"A body may have {most:,} rows for this model. Send them in several requests.")
