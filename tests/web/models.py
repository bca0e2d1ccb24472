"""Traffic for the kinds of model that the pages serve."""

import numpy as np
import polars as pl

from tests.support.loans import loans
from tests.support.pages import encoded, invoice
from tests.support.questions import questions

CLASSES = 150
DRONES = [f"can your drone fly {where}" for where in ("at night", "in rain", "in wind", "in snow", "indoors", "far")]
VOUCHERS = [f"my gift voucher {what}" for what in ("expired", "is lost", "was refused", "is torn", "is empty")]
HOSTILE = '=HYPERLINK("x") <img src=x onerror=alert(1)><script>alert(2)</script> & "naïve", 007\nsecond line '


def familiar(count, first=0):
    return questions(count, first=first, shares=[1 / CLASSES] * CLASSES, accuracy=0.9)


def unseen(texts, prefix="n"):
    return [{"id": f"{prefix}{row}", "text": text, "prediction": "topic7"} for row, text in enumerate(texts)]


def prices(count, first=0):
    records = loans(count, first=first)
    noise = np.random.default_rng(count).normal(0, 500, count)
    return records.select(
        "id", "time", "age", "income", prediction=pl.col("income") * 0.3, label=records["income"] * 0.3 + noise
    )


def invoices(count, first=0, stamp=None):
    """For a model that reads fields from scans."""
    fields = [{"number": str(seed), "total": f"{seed % 90}.50"} for seed in range(first, first + count)]
    return [
        {"id": f"i{one['number']}", "scan": encoded(invoice(int(one["number"]), stamp)), "prediction": one}
        for one in fields
    ]


def learn(kind, folder):
    if kind == "questions":
        truth = folder.save(familiar(1_500, 10_000).select("text", "label"), "train.csv")
        reference = folder.save(familiar(1_200, 20_000))
        folder.run("init", reference, "--text", "text", "--text-method", "lexical", "--ground-truth", truth)
    elif kind == "prices":
        folder.run("init", folder.save(prices(600, 10_000)))
    else:
        reference = pl.DataFrame(invoices(60, 1_000)).with_columns(label="prediction")
        folder.run("init", folder.save(reference), "--image", "scan", "--task", "extraction")
