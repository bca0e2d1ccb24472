import math
import threading
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy.exc import OperationalError

from monitor.config import Project
from monitor.formats.decoded import Messages
from monitor.judging import Judging
from monitor.metrics import catalogue, manual, snapshots
from monitor.metrics.collector import Collector
from monitor.metrics.exposition import exposition
from monitor.report import KINDS
from monitor.service import Service
from monitor.store import schema
from monitor.store.database import Store
from tests.servers.process import run
from tests.support.daemon import RunningDaemon, wait_until
from tests.support.loans import as_messages, loans, traffic, with_impossible_ages
from tests.support.programs import require
from tests.support.prometheus import ROOT


class Scrape:
    def __init__(self, text):
        self.text = text.decode()
        self.samples = [sample for family in text_string_to_metric_families(self.text) for sample in family.samples]
        self.series = Counter((sample.name, *sorted(sample.labels.items())) for sample in self.samples)

    def by(self, label, name, **labels):
        """A metric's values by one of its labels."""
        named = (sample for sample in self.samples if sample.name == f"driftgate_{name}")
        return {sample.labels.get(label): sample.value for sample in named if labels.items() <= sample.labels.items()}

    def value(self, name, **labels):
        return self.by("model", name, **labels).get("default")


class Running:
    """A daemon's parts, with no threads."""

    def __init__(self, folder):
        project = Project.load(folder.config)
        self.service = Service(project, Store(project.state_location(), durable=False).open("migrate"))
        self.collector = Collector(self.service)

    def take(self, records, model="default"):
        self.service.models[model].take_posted(Messages(as_messages(records)))
        Judging(self.service).round()
        return self.scrape()

    def scrape(self):
        self.collector.snapshots.take()
        return Scrape(self.collector.text())


@pytest.fixture
def start(folder):
    started = []
    yield lambda: started.append(Running(folder)) or started[-1]
    for running in started:
        running.service.store.close()


def test_the_families_are_the_golden_ones():
    """Dashboards and alerts elsewhere rely on them, so a change must show in review."""
    families = [f"{family.name} {family.type} {' '.join(family.labels)}" for family in catalogue.FAMILIES.values()]
    assert [line.strip() for line in families] == Path(__file__).with_name("families.txt").read_text().splitlines()


def test_the_manual_is_current():
    page = (ROOT / "docs/metrics.md").read_text()
    assert page == manual.brought_up_to_date(page), "run: python -m monitor.metrics.manual docs/metrics.md"


def test_promtool_accepts_every_family():
    text = exposition(family(1, *family.labels) for family in catalogue.FAMILIES.values()).decode()
    assert text.count("# TYPE") == len(catalogue.FAMILIES)
    assert run(require("promtool", "prometheus"), "check", "metrics", input=text) == ""


def test_unknown_values_are_absent_and_names_stay_text():
    awkward = 'a "b"\\\n{c}é'
    values = {"none": None, "nan": math.nan, "infinite": math.inf, awkward: 0.5}
    samples = [catalogue.DRIFT_PSI(value, "default", "v1", field) for field, value in values.items()]
    scrape = Scrape(exposition(samples * 2))
    assert scrape.by("field", "drift_psi") == {awkward: 0.5}
    assert len(scrape.samples) == 1


def test_before_any_record_nothing_reads_as_healthy(start):
    scrape = start().scrape()
    assert scrape.by("verdict", "records_total") == {"fit": 0, "unfit": 0}
    assert scrape.by("kind", "alarm") == dict.fromkeys(KINDS, 0)
    assert scrape.by("kind", "check_state", state="short_of_data") == dict.fromkeys(KINDS, 1)
    assert scrape.by("component", "component_up") == {"store": 1, "judge": 1, "metrics": 1}
    assert [scrape.value(name) for name in ("accuracy_ratio", "last_record_timestamp_seconds")] == [None, None]
    assert scrape.value("labels_expected") == 0


def test_drift_shows_with_its_cause_and_accuracy_stays_absent_without_labels(start):
    scrape = start().take(traffic(3_000, older_by=12))
    assert scrape.value("alarm", kind="data_drift") == scrape.value("version_alarm", kind="data_drift") == 1
    assert scrape.by("field", "alarm_cause_rank", kind="data_drift")["age"] == 1
    for name in ("drift_effect", "drift_psi", "drift_js_distance", "drifting"):
        fields = scrape.by("field", name, version="v1")
        assert fields["age"] > 3 * fields["country"]
    assert scrape.value("accuracy_ratio") is None
    assert 0.5 < scrape.value("quality_without_labels", metric="accuracy", bound="estimate") < 1


def test_changed_answers_show_with_their_band_floor_and_diagnosis(start, folder):
    folder.edit(lambda model: model.update(segments=["country"]))
    records = loans(3_000, seed=1, flipped=0.3)
    scrape = start().take(records)
    latest = records.tail(int(scrape.value("quality_sample_records")))
    truth = (latest["label"] == latest["prediction"]).mean()
    lower, estimate, upper = (scrape.value(f"accuracy{end}_ratio") for end in ("_lower", "", "_upper"))
    assert lower <= estimate == pytest.approx(truth, abs=0.02)
    assert estimate <= upper < scrape.value("quality_limit") < scrape.value("quality_baseline", metric="accuracy")
    assert scrape.by("bound", "quality", metric="accuracy") == {"lower": lower, "estimate": estimate, "upper": upper}
    assert scrape.value("alarm", kind="concept_drift") == scrape.value("labels_expected") == 1
    drop = scrape.by("cause", "quality_drop")
    assert max(drop, key=drop.get) == "changed_answers"
    assert scrape.by("class", "class_quality").keys() == {"repaid", "late"}
    assert scrape.by("segment", "segment_quality", field="country").keys() == {"de", "fr", "pl", "es"}
    assert set(scrape.series.values()) == {1}


def test_no_label_value_comes_from_a_record(start, folder):
    def watch_versions_and_countries(model):
        model["columns"]["version"] = "version"
        model["segments"] = ["country"]

    folder.edit(watch_versions_and_countries)
    row, records = pl.int_range(pl.len()), loans(4_000, seed=1).with_columns(version=pl.lit("v1"))
    made_up = {
        name: pl.when(row % 5 == place).then(pl.format("stray{}", row % 15)).otherwise(name)
        for place, name in enumerate(["country", "prediction", "label", "version"])
    }
    scrape = start().take(records.with_columns(**made_up, stray_column=1))
    assert "stray" not in scrape.text
    assert scrape.value("versions_without_baseline") == 3
    assert scrape.by("version", "version_records_total") == {"v1": 3_200, "(no baseline)": 800}


def test_series_do_not_grow_over_200_restarts(start):
    start().take(traffic(2_000))
    first = start().scrape().series
    for restart in range(200):
        running = start()
        if restart % 20 == 0:  # the others end before their judge has begun
            Judging(running.service).round()
        scrape = running.scrape()
        running.service.store.close()
    assert scrape.series == first
    assert (scrape.value("records_total", verdict="fit"), scrape.value("unjudged_records")) == (0, 0)
    assert sum(scrape.by("verdict", "stored_records_total").values()) == 2_000


def test_a_model_that_cannot_be_read_says_so_and_spares_the_rest(start, folder, caplog):
    folder.edit(lambda settings: settings["models"].update(other=settings["models"]["default"]), model=None)
    running = start()
    running.take(traffic(100))
    with running.service.store.writing("default") as scope:
        scope.update(schema.judges, report=b"not a report")
    running.scrape()
    scrape = running.scrape()
    assert scrape.by("model", "component_up", component="metrics") == {"default": 0, "other": 1}
    assert scrape.by("model", "alarm").keys() == {"other"}
    assert sum(scrape.by("verdict", "records_total", model="default").values()) == 100
    assert caplog.text.count("its metrics cannot be read") == 1


def test_a_store_that_is_down_shows_no_old_figures(start, monkeypatch):
    def refuse(_):
        raise OperationalError("", None, OSError("connection refused"))

    running = start()
    assert running.take(traffic(100)).by("kind", "alarm")
    monkeypatch.setattr(running.service.store, "reading", refuse)
    Judging(running.service).round()
    scrape = running.scrape()
    assert scrape.by("component", "component_up") == {"store": 0, "judge": 1, "metrics": 0}
    assert scrape.value("errors_total", stage="store") == 1
    assert not scrape.by("kind", "alarm")


def test_a_store_that_hangs_holds_up_no_scrape_and_its_figures_expire(start, monkeypatch):
    running, entered, released = start(), threading.Event(), threading.Event()
    running.take(traffic(100))
    monkeypatch.setattr(running.service.store, "size", lambda: entered.set() or released.wait())
    reader = threading.Thread(target=running.collector.snapshots.take)
    reader.start()
    try:
        entered.wait()
        assert Scrape(running.collector.text()).by("kind", "alarm")
        monkeypatch.setattr(snapshots, "STALE_SECONDS", 0)
        scrape = Scrape(running.collector.text())
    finally:
        released.set()
        reader.join()
    assert not scrape.by("kind", "alarm")
    assert scrape.value("component_up", component="metrics") == 0


def test_counters_are_current_at_once_and_the_store_follows(folder):
    with RunningDaemon(folder.path) as daemon:
        assert daemon.metric("driftgate_alarm") == 0
        for round_number in range(1, 4):
            records = with_impossible_ages(traffic(100, first=100 * round_number), every=10)
            daemon.post("/v1/records", as_messages(records))
            assert daemon.metric("driftgate_records_total") == 100 * round_number
            assert daemon.metric("driftgate_refusals_total", assumption="range", field="age") == 10 * round_number
        wait_until(lambda: daemon.metric("driftgate_stored_records_total") == 300)
        assert daemon.metric("driftgate_store_size_bytes") > 0
        assert daemon.stop() == 0
