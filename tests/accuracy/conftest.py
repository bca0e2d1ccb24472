import numpy as np
import pytest

from benchmarks.labelling import Monitor, classifier


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture
def watching(random):
    """Makes monitors of the usual classifier."""
    reference = classifier(random, 5_000)
    return lambda **options: Monitor(reference, **options)
