"""A release's libraries keep the symbols that its other files use, and no more."""

import ctypes
import subprocess
import sys

from lab.manual import ROOT


def test_only_what_no_other_file_uses_is_hidden(tmp_path):
    def build(name, source, *options):
        command = ["cc", "-fPIC", "-x", "c", "-", "-x", "none", "-o", tmp_path / name, *options]
        subprocess.run(command, input=source, text=True, check=True)
        return tmp_path / name

    source = "int base = 6; int inner(void) { return base; } int outer(void) { return inner() + 1; }"
    closed, other = build("libgrpc.so", source, "-shared"), build("libssl.so", "int plugins_ask;", "-shared")
    program = build("program", "int outer(void); int main(void) { return outer(); }", closed)
    hide = "import sys, pathlib, hide_symbols; hide_symbols.hide_unshared_symbols([*map(pathlib.Path, sys.argv[1:])])"
    subprocess.run([sys.executable, "-B", "-c", hide, closed, other, program], cwd=ROOT / "scripts", check=True)

    assert subprocess.run([program], check=False).returncode == 7
    assert [hasattr(ctypes.CDLL(closed), name) for name in ("outer", "inner", "base")] == [True, False, False]
    assert hasattr(ctypes.CDLL(other), "plugins_ask")
