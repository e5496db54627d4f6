"""Settings and fixtures for all unit tests."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The same examples on every run, and no limits that depend on the machine's load.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    max_examples=60,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples() -> Path:
    """The folder of real tool outputs, evidence and results that $CVMLAB_SAMPLES names."""
    folder = os.environ.get("CVMLAB_SAMPLES")
    if not folder:
        pytest.skip("CVMLAB_SAMPLES is not set")
    return Path(folder)
