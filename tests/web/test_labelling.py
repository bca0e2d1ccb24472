import re
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from monitor.durations import DAY
from monitor.store import judgements
from monitor.truth.labelling.desk import LEASE_SECONDS
from tests.support.site import words_of
from tests.web.models import DRONES, familiar, prices, unseen


def queue_of(open_site, count, state=None, **options):
    site = open_site(state=state, picks=True, **options)
    assert site.send(familiar(count).drop("label")).open_requests == count
    return site, familiar(count)["text"].to_list()


def test_a_label_reaches_accuracy_and_a_ground_truth_that_outlives_its_request(open_site, state):
    site, texts = queue_of(open_site, 3, state)
    first = site.person("first")
    assert first.answer("Topic5 ") == texts[0]
    site.label(
        [
            {"id": "q1", "label": "topic9", "labeller": "elsewhere"},
            {"id": "q2", "label": "x", "label_origin": "complaint"},
        ]
    )
    overview = site.judge()
    assert (overview.report.accuracy.counts.used, overview.open_requests) == (2, 1)

    site.ahead = 1_000 * DAY
    site.watched.judge.tidy()
    assert [(row["text"], row["label"], row["truth_labeller"], row["truth_source"]) for row in site.truth()] == [
        (texts[0], "topic5", "first", "sample"),
        (texts[1], "topic9", "elsewhere", "sample"),
    ]
    assert site.judge().open_requests == 0


def test_a_label_for_a_repeated_id_is_not_pinned_on_the_wrong_record(open_site):
    site = open_site(picks=True)
    site.send(unseen(DRONES[:1]) + unseen(DRONES[1:2]))
    site.label([{"id": "n0", "label": "rain"}])
    assert site.run("truth", "versions", "--json").events == []


def test_the_prediction_is_hidden_for_sampled_records_only(open_site):
    site = open_site(picks=True)
    site.send([{"id": "n0", "text": DRONES[0], "prediction": "telltale"}])
    first = site.person("first")
    assert DRONES[0] in (page := first.read("/label"))
    assert "telltale" not in page
    assert "The model said telltale" in words_of(first.grouped("/label?queue=harvest"))


def test_replicas_never_hand_out_a_record_twice(open_site, state):
    site, texts = queue_of(open_site, 16, state)
    replicas = [site, open_site(state=state, picks=True)]

    def work(number):
        person = replicas[number % 2].person(f"person {number}")
        return [person.answer("topic1") for _ in range(4)]

    with ThreadPoolExecutor(4) as pool:
        assert sorted(text for done in pool.map(work, range(4)) for text in done) == sorted(texts)
    assert site.person("late").task() is None


def test_a_lease_lasts_over_reloads_and_ends_without_losing_an_answer(open_site, state):
    site, texts = queue_of(open_site, 1, state)
    first, second = site.person("first"), site.person("second")
    number, _ = first.task()
    assert first.task() == (number, texts[0])
    assert second.task() is None
    site.ahead = LEASE_SECONDS + 1
    assert second.answer("topic1") == texts[0]
    first.submit(task=number, answer="topic1")
    assert [(row["truth_labeller"], row["truth_method"]) for row in site.truth()] == [("first, second", "agreement")]


def test_a_skipped_record_goes_to_one_other_person(open_site, state):
    site, texts = queue_of(open_site, 1, state)
    for name in ("first", "second"):
        person = site.person(name)
        number, text = person.task()
        assert text == texts[0]
        person.submit(task=number, skip="")
        assert person.task() is None
    assert site.person("third").task() is None
    counts = site.judge().report.accuracy.counts
    assert (counts.skipped, counts.labelled) == (1, 0)


def test_undo_takes_the_label_back_everywhere_and_shows_the_record_again(open_site, state):
    site, texts = queue_of(open_site, 2, state, second=1)
    first = site.person("first")
    number, _ = first.task()
    first.submit(task=number, answer="topic1")
    assert first.task()[1] == texts[1]
    assert site.judge().report.labels == 1
    site.person("meddler").submit(undo=number)
    assert site.judge().report.labels == 1

    first.submit(undo=number)
    assert site.judge().report.labels == 0
    assert site.run("truth", "versions", "--json").events == []
    assert site.person("second").task() is None
    assert first.answer("topic2") == texts[0]
    assert [row["label"] for row in site.truth()] == ["topic2"]


def test_a_dispute_stays_out_of_the_ground_truth_until_it_is_ruled(open_site, state):
    site, texts = queue_of(open_site, 1, state, second=1)
    first, second, supervisor = map(site.person, ("first", "second", "supervisor"))
    first.answer("topic1")
    assert first.task() is None
    assert second.answer("topic2") == texts[0]
    assert site.judge().report.accuracy.counts.disputed == 1
    assert site.run("truth", "versions", "--json").events == []

    page = supervisor.read("/labellers")
    assert "topic2 as second says" in words_of(page)
    page = supervisor.post(
        "/labellers", data={"key": re.search(r'name="key" value="(\d+)"', page)[1], "choice": "topic2"}
    )
    assert "0 to settle" in words_of(page.text)
    assert re.search(r"first 1 0 none yet 0% 0 of 1 .* second 1 0 none yet 100% 1 of 1", words_of(page.text))
    assert site.judge().report.accuracy.counts.disputed == 0
    assert [(row["label"], row["truth_method"]) for row in site.truth()] == [("topic2", "ruling")]


def test_known_answers_are_mixed_in_unmarked_and_measure_each_person(open_site, state):
    site, texts = queue_of(open_site, 8, state, known=0.5)
    known = familiar(30, 5_000)
    site.run("labels", "known", site.folder.save(known, "known.csv"))
    right = dict(known.select("text", "label").rows())
    careful, checks, shapes = site.person("careful"), 0, set()
    while task := careful.task():
        form = re.search(r'<form class="split".*?</form>', careful.read("/label"), re.S)[0]
        shapes.add(form.replace(task[1], "").replace(f'value="{task[0]}"', ""))
        careful.submit(task=task[0], answer=right.get(task[1], "topic1") if checks else "wrong")
        checks += task[1] in right
    assert len(shapes) == 1
    assert 2 <= checks < 30
    assert f"{checks - 1} of {checks}" in words_of(careful.read("/labellers"))
    assert site.judge().report.labels == len(texts)
    assert {row["text"] for row in site.truth()} == set(texts)


def test_a_surprising_label_goes_to_somebody_else_once(open_site, state):
    site, texts = queue_of(open_site, 2, state)
    report = site.label([{"id": f"q{row}", "label": "topic3", "labeller": "first"} for row in range(2)]).report
    with site.store.writing("default") as scope:
        judgements.save_report(scope, replace(report, accuracy=replace(report.accuracy, second_opinions=[2])))
    assert site.person("first").task() is None
    assert site.person("second").answer("topic3") == texts[1]
    assert site.person("third").task() is None


def test_the_harvest_is_handed_out_one_at_a_time_too(new_topics, state):
    site = new_topics(state)
    first, second = site.person("first"), site.person("second")
    (number, text), (other, other_text) = first.task("harvest"), second.task("harvest")
    assert text != other_text
    first.submit("harvest", task=number, answer="brand new")
    second.submit("harvest", task=other, outcome="ambiguous")
    assert 'value="brand new"' in second.read("/label", queue="harvest")
    assert [(row["text"], row["label"]) for row in site.truth("--set-aside")] == [
        (text, "brand new"),
        (other_text, None),
    ]
    first.submit("harvest", undo=number)
    assert first.task("harvest") == (number, text)
    assert site.truth() == []


def test_a_wrong_answer_is_refused_and_the_record_stays(open_site):
    site = open_site("prices", picks=True)
    site.send(prices(1).drop("label"))
    first = site.person("first")
    number, _ = first.task()
    for form in ({"answer": "nan"}, {"answer": ""}, {"answer": "1", "task": "x"}, {"answer": "1", "task": "9" * 30}):
        assert first.post("/label", data={"task": number} | form).status_code == 400
    assert site.person().post("/label", data={"task": number, "answer": "1"}).status_code == 400
    assert first.task()[0] == number
    assert site.judge().report.labels == 0
