import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("contract")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets that SSHDA_DATA names."""
    if not os.environ.get("SSHDA_DATA"):
        pytest.skip("SSHDA_DATA does not name a folder of real data")
    return Path(os.environ["SSHDA_DATA"])
