"""The daemon over HTTP."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.formats.dialects import DIALECTS
from tests.support.daemon import RunningDaemon, wait_until
from tests.support.loans import as_messages, loans, traffic, with_impossible_ages

GOOD = {"age": 40, "income": 33_000, "amount": 11_000, "country": "de"}


def test_it_takes_records_and_labels_raises_an_alarm_and_resumes_after_sigterm(folder):
    records = with_impossible_ages(loans(1_500, older_by=15), every=100)
    with RunningDaemon(folder.path) as daemon:
        answer = daemon.post("/v1/records", [*as_messages(records.drop("label")), b"not json"]).json()
        assert (answer["records"], daemon.metric("driftgate_records_total", verdict="unfit")) == (
            1_501,
            answer["unfit"],
        )
        daemon.post("/v1/labels", as_messages(records.select("id", "label")[:500])).raise_for_status()
        wait_until(
            lambda: daemon.metric("driftgate_alarm", kind="data_drift") and daemon.metric("driftgate_accuracy_ratio")
        )
        folder.run("labels", "import", folder.save(records.select("id", "label")[500:600]))
        assert daemon.stop() == 0
        assert all(json.loads(line)["level"] != "error" for line in daemon.log.splitlines())

    with RunningDaemon(folder.path) as daemon:
        wait_until(lambda: daemon.metric("driftgate_alarm", kind="data_drift"))
        daemon.post("/v1/records", as_messages(traffic(10, first=1_500)))
        summary = folder.run("status", "--json").summary
    assert (summary["records"], summary["labels"]) == (1_511, 600)


def test_bodies_may_be_lines_an_object_or_an_array(folder):
    bodies = [
        json.dumps(GOOD, indent=2),
        json.dumps([GOOD, GOOD | {"income": float("nan")}, 7]),
        f"{json.dumps(GOOD)}\r\n\r\n{{\r\n",
    ]
    with RunningDaemon(folder.path) as daemon:
        checked = [
            [verdict["fit"] for verdict in daemon.http.post("/v1/check", content=body).json()] for body in bodies
        ]
        assert checked == [[True], [True, False, False], [True, False]]
        assert daemon.summary()["records"] == 0
        assert [daemon.http.post("/v1/records", content=body).json()["records"] for body in bodies] == [1, 3, 2]

        refusals = [
            daemon.http.post("/v1/records", content=b" "),
            daemon.http.post("/v1/records?model=other", json=GOOD),
            daemon.http.post("/v1/labels", json={"id": "r1"}),
            daemon.http.post("/v1/records", content=b"{}\n" * 200_001),
            daemon.http.post("/v1/records", content=b" " * (64 * 2**20 + 1)),
        ]
        assert [answer.status_code for answer in refusals] == [400, 400, 400, 413, 413]
        assert daemon.summary()["records"] == 6


def test_requests_at_the_same_time_each_get_their_own_counts(folder):
    def post(number):
        return daemon.http.post(
            "/v1/records", json=[GOOD] * (number % 3 + 1) + [GOOD | {"age": -1}] * (number % 2)
        ).json()

    with RunningDaemon(folder.path) as daemon, ThreadPoolExecutor(12) as clients:
        answers = list(clients.map(post, range(120)))
        assert [(answer["fit"], answer["unfit"]) for answer in answers] == [
            (number % 3 + 1, number % 2) for number in range(120)
        ]
        assert daemon.summary()["records"] == 300


def test_kserve_events_come_over_http(folder):
    dialect = DIALECTS["kserve v1 over http"]
    folder.edit(lambda model: model.update(messages=dialect.settings))
    with RunningDaemon(folder.path) as daemon:
        events = reversed(dialect.encode("request-1", traffic(3).to_dicts()))
        answers = [daemon.http.post("/v1/records", json=body, headers=headers).json() for body, headers in events]
        assert [answer["records"] for answer in answers] == [0, 3]


def test_changed_rules_are_taken_up_and_broken_ones_are_not(folder):
    with RunningDaemon(folder.path) as daemon:
        folder.edit(lambda model: model["assumptions"]["fields"]["age"].update(min=50))
        wait_until(lambda: not daemon.http.post("/v1/check", json=GOOD).json()[0]["fit"])
        folder.config.write_text("models: [")
        wait_until(lambda: "The earlier settings stay in force" in daemon.log)
        assert not daemon.http.post("/v1/check", json=GOOD).json()[0]["fit"]


@pytest.mark.parametrize(
    ("flags", "said"), [(["--listen", "nonsense"], "give HOST:PORT"), (["--topic", "a b"], "topic is 'a b'")]
)
def test_a_mistaken_option_stops_it_at_once(folder, flags, said, monkeypatch):
    monkeypatch.setattr("monitor.logs.start_logging", lambda: None)
    assert said in folder.run("run", *flags, code=2).stderr


def test_a_body_of_few_messages_and_too_many_rows_is_refused(folder):
    folder.edit(lambda model: model.update(messages={"rows": "rows"}))
    with RunningDaemon(folder.path) as daemon:
        for route in ("records", "check"):
            answer = daemon.post(f"/v1/{route}", [json.dumps({"rows": [{}] * 70_000}).encode()] * 3)
            assert (answer.status_code, answer.json()["detail"][:28]) == (413, "A body may have 200,000 rows")
        assert daemon.summary()["records"] == 0
