import gc
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# Hundreds of compiled models stay alive, and Python would sweep them all every few seconds.
gc.set_threshold(200_000)


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data files, beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the outside data files in ../shared, which is absent")
    return folder
