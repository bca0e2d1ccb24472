"""How fast and how well the text filter tells unseen queries from known ones.

python -m benchmarks.text FOLDER

FOLDER holds Parquet files with the columns `text`, `label` and `split`.
"""

import argparse
import time
from pathlib import Path

import polars as pl
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.intents import Classifier, read_intents
from filters.records import Records
from filters.settings import Columns
from filters.text.filter import TextFilter
from filters.text.learning import learn_text
from filters.text.settings import TextSettings

COLUMNS = Columns(label="label", prediction="prediction", confidence="confidence")
REFERENCE_SHARE = 0.2
BATCH = 1_000


def rate(text_filter: TextFilter, queries: pl.DataFrame) -> str:
    start = time.process_time()
    for batch in queries.iter_slices(BATCH):
        text_filter.judge(Records.from_frame(batch))
    return f"{queries.height / (time.process_time() - start):,.0f}"


def measure(path: Path, seed: int) -> None:
    training, test = read_intents(path, seed)
    known = training.filter(~pl.col("new"))
    cut = int(REFERENCE_SHARE * known.height)
    classifier = Classifier(known[cut:])
    reference, truth = Records.from_frame(classifier.serve(known[:cut])), Records.from_frame(known[cut:])
    test = classifier.serve(test)
    new = test["new"].to_numpy()
    print(f"{path.stem}, with {len(truth):,} training texts")
    print(f"  confidence alone: AUROC {roc_auc_score(new, -test['confidence']):.1%}")
    for method in ("embeddings", "lexical"):
        settings, model, *_ = learn_text("text", reference, COLUMNS, TextSettings(method=method), truth, Path())
        text_filter = TextFilter("text", settings, model, COLUMNS, Path())
        print(f"  {method}: {rate(text_filter, test)} queries a CPU-second, {rate(text_filter, test)} when repeated")
        for moment, queries in (("after", test), ("before", test.select("text"))):
            verdicts = text_filter.judge(Records.from_frame(queries))
            print(
                f"    {moment} the prediction: AUROC {roc_auc_score(new, verdicts.novelty):.1%}, refuses "
                f"{1 - verdicts.fit[~new].mean():.1%} of known and {1 - verdicts.fit[new].mean():.1%} of unseen"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for table in sorted(arguments.folder.glob("*.parquet")):
            measure(table, arguments.seed)
