"""scripts/glibc_floor.py, which scripts/release applies to every file that it ships."""

import subprocess

import pytest
from deploy.release import need, script, succeed
from lab.program import BUILD


def make_library(file, source, *flags):
    file.parent.mkdir(parents=True, exist_ok=True)
    command = [need("gcc"), "-shared", "-fPIC", "-x", "c", "-", "-x", "none", "-o", file, *flags]
    subprocess.run(command, input=source, text=True, check=True)


def make_caller(file, version, folder):
    """A library that needs this version of glibc, whichever this machine has. Returns one that defines the version."""
    (folder / "versions").write_text(f"{version} {{ global: novelty; }};")
    make_library(folder / "libc.so", "void novelty(void) {}", f"-Wl,--version-script={folder}/versions")
    make_library(file, "void novelty(void); void call(void) { novelty(); }", folder / "libc.so")
    return folder / "libc.so"


def test_a_newer_symbol_fails_with_its_file_and_name(tmp_path):
    tree = tmp_path / "tree"
    make_caller(tree / "lib/libold.so", "GLIBC_2.28", tmp_path)
    make_caller(tree / "lib/deep/plugin", "GLIBC_2.29", tmp_path)
    succeed("tar", "-czf", tmp_path / "all.tar.gz", "-C", tree, ".")
    for path in (tree, tmp_path / "all.tar.gz"):
        answer = script("glibc_floor.py", "--at-most", "2.28", path)
        assert (answer.code, answer.err.splitlines()[1:]) == (1, ["  lib/deep/plugin: novelty@GLIBC_2.29"])
    assert script("glibc_floor.py", tree).out == "2.29\n"


def test_look_alikes_pass(tmp_path):
    tree = tmp_path / "tree"
    make_caller(tree / "at_the_limit", "GLIBC_2.28", tmp_path)
    make_caller(tree / "later_as_text", "GLIBC_2.9", tmp_path)
    make_caller(tree / "of_libstdcxx", "GLIBCXX_3.4.30", tmp_path)
    make_caller(tmp_path / "outside", "GLIBC_2.34", tmp_path).rename(tree / "defines_it")
    (tree / "notes.txt").write_text("Name: GLIBC_2.34")
    answer = script("glibc_floor.py", "--at-most", "2.28", tree)
    assert (answer.code, answer.out) == (0, "2.28\n"), answer.err


def test_a_mark_without_a_number_ties_a_file_to_this_machine(tmp_path):
    make_caller(tmp_path / "tree/packed", "GLIBC_ABI_DT_RELR", tmp_path)
    answer = script("glibc_floor.py", "--at-most", "2.17", tmp_path / "tree")
    assert (answer.code, "GLIBC_ABI_DT_RELR" in answer.err) == (1, True)


def test_nothing_to_check_is_no_pass(tmp_path):
    (tmp_path / "notes.txt").write_text("text")
    for path, cause in [(tmp_path, "no ELF file"), (tmp_path / "notes.txt", "neither a folder nor an archive")]:
        answer = script("glibc_floor.py", "--at-most", "2.28", path)
        assert (answer.code, cause in answer.err) == (1, True)


def test_an_archive_from_conda_forge_needs_no_glibc_past_2_28(archive):
    compiler = (BUILD / "CMakeCache.txt").read_text().partition("\nCMAKE_CXX_COMPILER:")[2].splitlines()[0]
    if "/.deps/" not in compiler:
        pytest.skip("this build has the system's compiler, and so its glibc")
    answer = script("glibc_floor.py", "--at-most", "2.28", archive)
    assert answer.code == 0, answer.err
