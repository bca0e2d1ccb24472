import os

# As the command does. It must come before numpy and polars are loaded.
for pool in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(pool, "1")

pytest_plugins = ["tests.support.fixtures", "tests.support.kafka", "tests.support.postgres"]
