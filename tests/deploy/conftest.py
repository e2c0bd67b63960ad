import pytest
from deploy.release import ARCHIVE, UNPACKED


@pytest.fixture
def archive():
    """ctest builds it first. By hand: ninja -C build archive."""
    if not (ARCHIVE.exists() and UNPACKED.exists()):
        pytest.skip("the archive is not built")
    return ARCHIVE
