"""How a request's body is cut into messages."""

import gzip
import json
import tracemalloc

import pytest
from fastapi import HTTPException, Request

from monitor.web.bodies import as_messages

GOOD = b'{"id": "NaN", "age": 41}'


def messages_in(body, **headers):
    raw = [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]
    return as_messages(body, Request({"type": "http", "headers": raw})).values


@pytest.mark.parametrize(
    "odd", [b'{"age": NaN}', b'{"age": -Infinity}', rb'{"id": "\ud83d"}', rb'"\\u"', b'{"id": "\xff", "age": NaN}']
)
def test_the_elements_of_an_array_come_as_they_were_sent(odd):
    elements = [GOOD, odd, b"111", b"NaN", GOOD]
    assert messages_in(b"[ " + b" ,\n".join(elements) + b"]") == elements


def test_the_limits_of_one_message_do_not_apply_to_an_array_that_holds_nan():
    records = [dict.fromkeys("abcdefghij", 1)] * 26_000 + [{"a": float("nan")}]
    assert len(messages_in(json.dumps(records).encode())) == len(records)


@pytest.mark.parametrize("first", [b'{"id": ', b'ge": 41}', b"[1]", b"17"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_lines_are_known_though_the_first_is_broken(first, line_end):
    assert messages_in(line_end.join([first, GOOD, GOOD])) == [first, GOOD, GOOD]


@pytest.mark.parametrize("body", [b'{"age": NaN, "inner":\n{"a": 1}\n}', b'{\n "age": 41,\n "inner": {}\n'])
def test_one_object_on_several_lines_stays_one_message(body):
    assert messages_in(body) == [body.strip()]


def test_a_compressed_body_is_refused_and_not_logged_as_unfit():
    with pytest.raises(HTTPException, match=r"415.*uncompressed"):
        messages_in(gzip.compress(GOOD, mtime=0), content_encoding="gzip")


def test_too_many_lines_are_refused_before_they_are_cut_up():
    body = b"{}\n" * 1_000_000
    tracemalloc.start()
    try:
        with pytest.raises(HTTPException, match="413"):
            messages_in(body, content_type="application/x-ndjson")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2 * len(body)


@pytest.mark.parametrize("end", [b"1]", b""])
def test_too_many_elements_are_not_cut_up(end):
    body = b"[" + b"1," * 1_000_000 + end
    tracemalloc.start()
    try:
        if end:
            with pytest.raises(HTTPException, match="413"):
                messages_in(body)
        else:
            assert messages_in(body) == [body]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2 * len(body)


def test_commas_inside_elements_do_not_count_toward_the_limit():
    elements = [rb'"\",],\\"', b"[1,2,{}]", b'{"a":",","b":[1,2]}', b'","'] * 50_000
    assert messages_in(b"[" + b",".join(elements) + b"]") == elements
    with pytest.raises(HTTPException, match="413"):
        messages_in(b"[" + b",".join(elements) + b",1]")
