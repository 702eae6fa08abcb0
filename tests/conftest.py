from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference_data():
    """The reference data beside the checkout. It is not ours to ship, so tests skip without it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data (../shared/data) is not beside this checkout")
    return folder
