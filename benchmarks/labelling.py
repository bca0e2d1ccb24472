"""The accuracy package wired up in memory, with seeded models to watch. Simulations and tests share it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from filters.archive import pack, unpack
from filters.records import Records
from filters.settings import Columns
from filters.verdicts import Finding, Verdicts
from monitor.accuracy.learning import learn_accuracy
from monitor.accuracy.sampler import Sampler, SamplerState
from monitor.accuracy.settings import DAY, AccuracySettings
from monitor.accuracy.tally import Tally
from monitor.accuracy.tracker import Tracker, TrackerState

ROLES = ("time", "prediction", "confidence", "score", "label")
NOT_INPUTS = (*ROLES, "fit", "version", "fingerprint")
ANSWERS = {"sequence": pl.Int64, "labeller": pl.String, "label": pl.String, "origin": pl.String}


def classifier(random, count, *, classes=4, harder=0.0, drop=0.0):
    """Right about 86% of the time. `harder` moves the mix, and `drop` turns that share of records wrong."""
    ease = random.normal(2.6 - harder, 1.7, count)
    chance = 1 / classes + (1 - 1 / classes) / (1 + np.exp(-ease + 0.3))
    right = (random.random(count) < chance) & (random.random(count) >= drop / chance.mean())
    prediction = random.integers(classes, size=count)
    label = np.where(right, prediction, (prediction + random.integers(1, classes, count)) % classes)
    names = np.array(["refund", "order", "card", "loan"])
    columns = {"ease": ease, "country": random.choice(["DE", "FR", "US"], count), "confidence": chance**0.8}
    return pl.DataFrame(columns | {"prediction": names[prediction], "label": names[label]})


def regressor(random, count, *, growth=1.0, shift=0.0):
    """Its errors are long-tailed, and larger for large values."""
    size = random.lognormal(3, 0.5, count)
    error = growth * 0.1 * size * random.standard_t(5, count) + shift
    return pl.DataFrame({"size": size, "prediction": size, "label": size - error})


def fraud_model(random, count, *, disguised=0.0):
    """It catches about 70% of the 0.3% of records that are frauds. A share `disguised` of these look like the rest."""
    fraud = random.random(count) < 0.003
    signal = random.normal(4.2 * (fraud & (random.random(count) >= disguised)), 1)
    score = 1 / (1 + np.exp(-(4.2 * signal - 4.2**2 / 2 + np.log(0.003))))
    names = np.array(["legit", "fraud"])
    return pl.DataFrame({"score": score, "prediction": names[(score > 0.5) * 1], "label": names[fraud * 1]})


def verdicts_of(frame):
    unfit = np.flatnonzero(~frame["fit"].to_numpy()) if "fit" in frame else np.zeros(0, int)
    return Verdicts(frame.height, [Finding("range", None, unfit, str)], np.zeros(frame.height))


class Monitor:
    """Traffic may bring the columns `fit`, `version` and `fingerprint`. Its labels are read only when asked for."""

    def __init__(
        self, reference, task="classification", *, window=5_000, per_day=5_000, segments=(), seed=0, **settings
    ):
        self.columns = Columns(**{role: role for role in ROLES if role in reference})
        inputs = [name for name in reference.columns if name not in NOT_INPUTS]
        numeric = [name for name in inputs if reference[name].dtype.is_numeric()]
        categorical = [name for name in inputs if name not in numeric]
        fingerprints = reference["fingerprint"].to_numpy() if "fingerprint" in reference else None
        baseline, _, self.notes = learn_accuracy(
            Records.from_frame(reference),
            self.columns,
            task,
            verdicts_of(reference),
            numeric,
            categorical,
            None,
            fingerprints,
        )
        self.baselines, self.settings = {"default": baseline}, AccuracySettings(**settings)
        self.window_size, self.per_day, self.segments, self.seed = window, per_day, list(segments), seed
        self.tallies, self.alarms, self.closed = {}, [], []
        self.served, self.answers = pl.DataFrame(), pl.DataFrame(schema=ANSWERS)
        self._start(None, None)

    @property
    def baseline(self):
        return list(self.baselines.values())[-1]

    def restart(self):
        """Go through the stored form of everything."""
        self.baselines = {name: unpack(pack(baseline), type(baseline)) for name, baseline in self.baselines.items()}
        self.tallies = {number: unpack(pack(tally), Tally) for number, tally in self.tallies.items()}
        self._start(unpack(pack(self.sampler.state), SamplerState), unpack(pack(self.tracker.state), TrackerState))

    def describe(self, traffic, at_once):
        """The next records as the tracker gets them, and their hidden `truth`."""
        records, verdicts = Records.from_frame(traffic), verdicts_of(traffic)
        sequence = self.served.height + 1 + np.arange(traffic.height)
        clock = sequence * DAY / self.per_day
        described = self.baseline.describe(records, self.columns, verdicts)
        truth = records.words("label").series()
        suspicious = self.tracker.state.suspicious
        oracle = (lambda rows: truth.gather(rows).to_list()) if at_once else None
        chance, picked = self.sampler.pick(described, clock, suspicious, oracle)
        return described.with_columns(
            *(traffic[name].alias(f"segment:{name}") for name in self.segments),
            sequence=sequence,
            window=((sequence - 1) // self.window_size).astype(np.int32),
            clock=clock,
            version=traffic["version"] if "version" in traffic else pl.lit("default"),
            fit=verdicts.fit,
            fingerprint=traffic.get_column("fingerprint", default=pl.Series(sequence)).cast(pl.UInt32),
            chance=chance.astype(np.float32),
            picked=picked,
            truth=truth,
        )

    def run(self, traffic, labelled=None, *, batch=8_000):
        """Serve the traffic, with the labels of the picks at once, or else those of the rows in `labelled`."""
        for start in range(0, traffic.height, batch):
            described = self.describe(traffic[start : start + batch], at_once=labelled is None)
            self.served = pl.concat([self.served, described], how="diagonal")
            answered = described["picked"] if labelled is None else pl.Series(labelled[start : start + batch])
            for piece in described.with_columns(answered=answered).partition_by("window"):
                self.tracker.serve(piece)
                if (chosen := piece.filter("answered")).height:
                    new = chosen.select("sequence", labeller=pl.lit(""), label="truth", origin=pl.lit("given"))
                    self._answer(chosen, new.with_columns(at=chosen["sequence"], at_clock=chosen["clock"]))
                self.alarms += self.tracker.advance(piece["sequence"][-1], piece["clock"][-1])
                if piece["sequence"][-1] % self.window_size == 0:
                    self.closed.append(self.tracker.window(piece["window"][0]))
        return self

    def serve(self, traffic):
        """With no labels."""
        return self.run(traffic, np.zeros(traffic.height, bool))

    def label(self, sequences, labels: Sequence[str | None] | None = None, *, labeller="", origin="given"):
        """Labels that arrive now. By default they are the true ones."""
        sequences = pl.Series("sequence", sequences, pl.Int64)
        if len(sequences):
            now = {"at": pl.lit(self.served.height, pl.Int64), "at_clock": pl.lit(self.served["clock"][-1])}
            texts = self.served["truth"].gather(sequences - 1) if labels is None else pl.Series(labels, dtype=pl.String)
            new = sequences.to_frame().with_columns(
                labeller=pl.lit(labeller), label=texts, origin=pl.lit(origin), **now
            )
            self._answer(self.served[sequences.unique() - 1], new)
        return self

    def picks(self):
        return self.served.filter("picked")["sequence"].to_numpy()

    def fired(self, kind):
        return [alarm for alarm in self.alarms if (alarm.kind, alarm.state) == (kind, "firing")]

    def _answer(self, served, new):
        old = self.answers.filter(pl.col("sequence").is_in(new["sequence"].implode()))
        self.alarms += self.tracker.answer(served, old, new)
        self.answers = pl.concat([self.answers, new.select(list(ANSWERS))])

    def _start(self, sampler_state, tracker_state):
        self.sampler = Sampler(self.baseline, self.settings, sampler_state, seed=self.seed)
        self.tracker = Tracker(
            self.baselines,
            self.settings,
            segments=self.segments,
            false_alarms_per_year=1,
            state=tracker_state,
            tallies=self.tallies,
        )
