"""CPU time that drift detection takes for a record of 20 fields and 20 signals, by the rate of traffic.

python -m benchmarks.drift_speed
"""

import time

import numpy as np

from benchmarks.drift_traffic import CATEGORICAL, DAY, Traffic, Watcher, verdicts_of
from filters.archive import pack
from filters.records import Records
from filters.verdicts import Signal, Verdicts
from monitor.drift.learning import learn_drift

FIELDS, REFERENCE, BATCH, BATCHES = 20, 10_000, 8_192, 25
RATES = {"10,000 a day": 10_000, "5 a second": 5 * DAY, "50,000 a second": 50_000 * DAY}


def main() -> None:
    traffic = Traffic(FIELDS)
    categorical = [name for name in traffic.names if name.startswith(CATEGORICAL)]
    numeric = [name for name in traffic.names if name not in categorical]

    def draw(count: int) -> tuple[Records, Verdicts]:
        """With the columns read already, as the filter leaves them."""
        frame = traffic.draw(count)
        records, verdicts = Records.from_frame(frame), verdicts_of(frame)
        for name in traffic.names:
            (records.words if name in categorical else records.numbers)(name)
            verdicts.signals.append(Signal(f"surprise of {name}", name, traffic.random.random(count, np.float32)))
        return records, verdicts

    reference, verdicts = draw(REFERENCE)
    baseline, _ = learn_drift(reference, numeric, categorical, verdicts, None)
    for rate, per_day in RATES.items():
        traffic.per_day = per_day
        watch, spent = Watcher(baseline).watch, 0.0
        for batch in range(BATCHES):
            records, verdicts = draw(BATCH)
            clock, positions = records.numbers("time").values, batch * BATCH + np.arange(1, BATCH + 1)
            started = time.process_time()
            watch.update(baseline.encode(records, verdicts), clock, positions, True, None)
            spent += time.process_time() - started
        print(f"{rate}: {spent / BATCHES / BATCH * 1e6:.2f} µs a record, {len(pack(watch.state)) // 1000} kB of state")


if __name__ == "__main__":
    main()
