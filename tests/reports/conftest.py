import pytest
from lab.prometheus_tools import PROMTOOL
from reports.browser import CHROMIUM, Browser


@pytest.fixture
def browser():
    if CHROMIUM is None:
        pytest.skip("chromium is not installed")
    opened = Browser()
    yield opened
    opened.close()


@pytest.fixture
def promtool():
    return PROMTOOL or pytest.skip("promtool is not installed")
