import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from lab.program import muster


@pytest.fixture
def certs(tmp_path):
    """Two sets that have nothing in common: ours/ and theirs/."""
    for name in ("ours", "theirs"):
        assert muster("certs", tmp_path / name).code == 0
    return tmp_path


@pytest.fixture
def site_certs(tmp_path):
    """Folders as a site's own authority would sign them: server/, client/, and expired-server/ and -client/."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")

    def openssl(words, folder):
        folder.mkdir(exist_ok=True)
        subprocess.run(["openssl", *words.split()], cwd=folder, capture_output=True, check=True)

    new_key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    openssl(f"req -x509 {new_key} -keyout ca.key -out ca.crt -subj /CN=site", tmp_path)
    for name in ("expired-server", "expired-client", "server", "client"):
        folder = tmp_path / name
        openssl(f"req {new_key} -keyout tls.key -out request -subj /CN={name}", folder)
        (folder / "usage").write_text(f"extendedKeyUsage={name[-6:]}Auth\nsubjectAltName=DNS:muster-agent\n")
        days = 0 if name.startswith("expired") else 1
        openssl(
            f"x509 -req -in request -CA ../ca.crt -CAkey ../ca.key -extfile usage -days {days} -out tls.crt", folder
        )
        shutil.copy(tmp_path / "ca.crt", folder)
    time.sleep(1.1)  # a certificate of no days is good for its first second
    return tmp_path


@pytest.fixture
def open_folder():
    """Unlike tmp_path, another user can enter it."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name).resolve()
