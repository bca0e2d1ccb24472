import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from filters.errors import InputError
from monitor.config import Project
from monitor.web.guard import OPEN_PATHS, TOKEN_VARIABLE, Guard, token_of

TOKEN = "sésame: open"


def status(method="GET", path="/", *, listen="127.0.0.1", token=None, auth=None, **headers):
    client = TestClient(Guard(PlainTextResponse("records"), listen, token), base_url="http://localhost:9464")
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return client.request(method, path, headers=named, auth=auth).status_code


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:80", "127.0.0.1:9464", "[::1]", "[::1]:9464"])
def test_loopback_needs_no_token(host):
    assert status(host=host) == 200


@pytest.mark.parametrize("host", ["rebound.example", "localhost.example:9464", "127.0.0.1.example", "[", ""])
def test_a_name_that_was_pointed_at_loopback_is_refused(host):
    assert status(host=host, sec_fetch_site="same-origin") == 403


def test_off_loopback_only_the_probes_answer_without_a_token():
    assert status(listen="0.0.0.0") == status(listen="0.0.0.0", authorization="Bearer ") == 401
    assert {status(path=path, listen="0.0.0.0") for path in OPEN_PATHS} == {200}
    assert status(path="/metrics/x", listen="0.0.0.0") == 401


@pytest.mark.parametrize("listen", ["127.0.0.1", "0.0.0.0"])
def test_a_token_is_a_bearer_or_a_password(listen):
    assert status(listen=listen, token=TOKEN, auth=("anyone", TOKEN), host="monitor.example") == 200
    assert status(listen=listen, token="plain", authorization="Bearer plain") == 200
    for wrong in ("", "Bearer plai", "Bearer plain2", "Basic plain", "Basic ???"):
        assert status(listen=listen, token="plain", authorization=wrong) == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"sec_fetch_site": "cross-site"},
        {"sec_fetch_site": "same-site"},
        {"origin": "http://localhost:3000"},
        {"origin": "null"},
        {"origin": "http://["},
    ],
)
def test_another_site_cannot_post_even_with_the_browsers_saved_password(headers):
    assert status("POST", token=TOKEN, auth=("", TOKEN), **headers) == 403


def test_the_pages_themselves_and_other_programs_can_post():
    assert status("POST", sec_fetch_site="same-origin") == status("POST", origin="http://localhost:9464") == 200
    assert status("POST") == 200


def test_another_site_may_link_but_not_embed():
    assert status(sec_fetch_site="cross-site", sec_fetch_dest="document") == 200
    assert {status(sec_fetch_site="cross-site", sec_fetch_dest=kind) for kind in ("image", "iframe", "empty")} == {403}


def test_a_token_loses_its_line_break_and_may_not_be_blank(folder, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "plain\n")
    assert token_of(Project.load(folder.config)) == "plain"
    monkeypatch.delenv(TOKEN_VARIABLE)
    (folder.path / "token").write_text("\n")
    folder.edit(lambda whole: whole.update(token={"file": "token"}), model=None)
    with pytest.raises(InputError, match="empty"):
        token_of(Project.load(folder.config))
