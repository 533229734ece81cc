import os
from pathlib import Path

import pytest

os.environ.update(DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false")

ROOT = Path(__file__).parent.parent
REAL_DATA = Path(os.environ.get("KNNBATCH_REAL_DATA", ROOT.parent / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which is not part of the repository."""
    if not REAL_DATA.is_dir():
        pytest.skip("the public data sets are absent; set KNNBATCH_REAL_DATA to their folder")
    return REAL_DATA
