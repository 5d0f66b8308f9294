import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The long tests go first, so that no worker is left with them at the end."""
    items.sort(key=lambda item: item.path.parent.name != "system")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real gait data, which the project may not redistribute."""
    if "GAITRAY_TEST_DATA" not in os.environ:
        pytest.skip("GAITRAY_TEST_DATA is unset")
    return Path(os.environ["GAITRAY_TEST_DATA"]).resolve()
