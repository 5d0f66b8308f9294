import pytest

from gaitray.data.generated import generate


@pytest.fixture(scope="session")
def walkers():
    """Generated 32 px GEIs: those of 18 training subjects, and those of 6 others."""
    data = generate(32, subjects=24)
    subjects = data.table.subject
    unseen = subjects.isin(subjects.unique()[1::4]).to_numpy()
    return data.images[~unseen], data.images[unseen]
