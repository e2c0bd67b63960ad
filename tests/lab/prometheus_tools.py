"""Where Prometheus and promtool are: on the path, or where scripts/setup unpacked them. None when they are missing."""

import os
import shutil
from pathlib import Path

SEARCHED = f"{os.environ['PATH']}:{Path(__file__).resolve().parents[2] / '.deps/prometheus/usr/bin'}"
PROMETHEUS = shutil.which("prometheus", path=SEARCHED)
PROMTOOL = shutil.which("promtool", path=SEARCHED)
