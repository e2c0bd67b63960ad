"""Muster's programs load nothing from a place that another user of the machine could fill."""

import subprocess
import sys

from lab.manual import ROOT
from lab.program import BUILD, MUSTER, clean_environment


def test_no_library_comes_from_the_current_folder(tmp_path):
    for name in ("libc.so.6", "libm.so.6", "libz.so.1"):
        (tmp_path / name).write_text("no library")
    for program in [MUSTER, *(BUILD / "libexec/muster").iterdir()]:

        def loads(variables, program=program):
            listing = clean_environment({"LD_TRACE_LOADED_OBJECTS": "1", **variables})
            listed = subprocess.run([program], cwd=tmp_path, env=listing, capture_output=True, check=False)
            return listed.returncode == 0

        assert loads({"LD_LIBRARY_PATH": ""}), program
        assert not loads({"LD_LIBRARY_PATH": "."}), program


def test_a_bundled_library_forgets_the_folder_that_it_was_built_in(tmp_path):
    prefix = tmp_path / "prefix"
    (prefix / "ssl").mkdir(parents=True)
    (prefix / "ssl/openssl.cnf").touch()
    program = tmp_path / "seeker"
    source = f'#include <unistd.h>\nint main() {{ return access("{prefix}/ssl/openssl.cnf", F_OK) == 0 ? 7 : 8; }}'
    subprocess.run(["cc", "-x", "c", "-", "-o", program], input=source, text=True, check=True)
    assert subprocess.run([program], check=False).returncode == 7
    forget = "import sys, pathlib, make_archive; make_archive.forget_prefix(*map(pathlib.Path, sys.argv[1:]))"
    subprocess.run([sys.executable, "-B", "-c", forget, prefix, program], cwd=ROOT / "scripts", check=True)
    assert subprocess.run([program], check=False).returncode == 8
