"""The whole loop on Banking77, through the command line: harvest, label, retrain, add a baseline.

python -m benchmarks.harvest_loop FOLDER

FOLDER holds banking77.parquet, with the columns `text`, `label` and `split`. The model is trained without 20 of the
intents, and then traffic starts to bring them. Labels are the data set's own.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.intents import Classifier, read_intents

COMMAND = Path(sys.executable).with_name("driftgate")
LABELS = 200
RANDOM_DRAWS = 5
TRUTH_SHARE, REFERENCE_SHARE = 0.55, 0.15  # of the known intents' training rows; the rest is traffic


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def save(self, rows: pl.DataFrame, name: str) -> str:
        rows.drop("new", strict=False).write_parquet(self.folder / f"{name}.parquet")
        return f"{name}.parquet"

    def run(self, *words: str) -> str:
        done = subprocess.run([COMMAND, *words], cwd=self.folder, capture_output=True, text=True, check=False)
        if done.returncode > 1:  # 1 only says that `check` refused a record
            sys.exit(done.stderr)
        return done.stdout

    def events(self, kind: str, *words: str) -> list[dict]:
        return [event for event in map(json.loads, self.run(*words, "--json").splitlines()) if event["type"] == kind]

    def refused(self, queries: pl.DataFrame) -> float:
        verdicts = self.events("verdict", "check", self.save(queries.drop("label"), "checked"))
        return mean(not verdict["fit"] for verdict in verdicts)


def accuracy(classifier: Classifier, test: pl.DataFrame, new_share: float) -> float:
    """On the test set, weighted to the traffic's mix of known and new intents."""
    right = classifier.serve(test).group_by("new").agg(share=(pl.col("prediction") == pl.col("label")).mean())
    return sum(share * (new_share if new else 1 - new_share) for new, share in right.iter_rows())


def loop(project: Project, path: Path, new_share: float, seed: int) -> tuple[float, float]:
    """The accuracy that harvested labels regain, and that random ones do."""
    training, test = read_intents(path, seed)
    known, new = training.filter(~pl.col("new")), training.filter("new")
    truth_end, reference_end = int(TRUTH_SHARE * known.height), int((TRUTH_SHARE + REFERENCE_SHARE) * known.height)
    truth, reference, traffic = known[:truth_end], known[truth_end:reference_end], known[reference_end:]
    traffic = pl.concat([traffic, new[: round(traffic.height * new_share / (1 - new_share))]])
    traffic = traffic.sample(fraction=1, shuffle=True, seed=seed)

    first = Classifier(truth)
    roles = [word for role in ("id", "text", "label", "prediction", "confidence") for word in (f"--{role}", role)]
    project.run(
        "init",
        project.save(first.serve(reference), "reference"),
        *roles,
        "--ground-truth",
        project.save(truth, "truth"),
    )
    project.run("replay", project.save(first.serve(traffic).drop("label"), "traffic"), "--state", "state")
    candidates = project.events("candidate", "harvest", "--state", "state", "--limit", str(LABELS))
    harvested = traffic.filter(pl.col("id").is_in([int(candidate["id"]) for candidate in candidates]))
    refused_before = project.refused(first.serve(test.filter("new")))

    project.run("harvest", "import", project.save(harvested.select("id", "label"), "answers"), "--state", "state")
    project.run("truth", "export", "larger.parquet", "--merge", "truth.parquet", "--state", "state")
    second = Classifier(pl.read_parquet(project.folder / "larger.parquet"))
    project.run(
        "baseline", "add", project.save(second.serve(reference), "reference"), "--ground-truth", "larger.parquet"
    )
    refused_after = project.refused(second.serve(test.filter("new")))

    before = accuracy(first, test, new_share)
    by_harvest = accuracy(second, test, new_share) - before
    at_random = (Classifier(pl.concat([truth, traffic.sample(LABELS, seed=draw)])) for draw in range(RANDOM_DRAWS))
    by_chance = mean(accuracy(classifier, test, new_share) for classifier in at_random) - before
    print(
        f"seed {seed}: accuracy {before:.1%}, {by_harvest:+.2%} by harvest, {by_chance:+.2%} at random. "
        f"{harvested['new'].sum()} of {harvested.height} picks show {harvested.filter('new')['label'].n_unique()} new "
        f"intents, of which the filter refuses {refused_before:.1%} before and {refused_after:.1%} after.",
        flush=True,
    )
    return by_harvest, by_chance


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--new-share", type=float, default=0.1, help="the new intents' share of the traffic")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    gains = []
    for seed in range(arguments.seeds):
        with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
            gains.append(
                loop(Project(Path(scratch)), arguments.folder / "banking77.parquet", arguments.new_share, seed)
            )
    by_harvest, by_chance = map(mean, zip(*gains, strict=True))
    print(f"{LABELS} labels regain {by_harvest:.2%} by harvest and {by_chance:.2%} at random.")
    print(f"That is {by_harvest / by_chance:.1f} times as much.")
