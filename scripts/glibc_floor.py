"""Prints the oldest glibc that can load every ELF file of a folder or an archive."""

import argparse
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from program_output import output_of

Release = tuple[int, ...]


def release_of(text: str) -> Release:
    return tuple(map(int, text.split(".")))


def text_of(release: Release) -> str:
    return ".".join(map(str, release))


def is_elf(file: Path) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(4) == b"\x7fELF"


def versions_needed(file: Path) -> dict[str, Release]:
    """A mark with no number, such as GLIBC_ABI_DT_RELR or GLIBC_PRIVATE, is taken to need this machine's release."""
    needs = output_of("readelf", "--wide", "--version-info", file).partition("Version needs section")[2]
    names = re.findall(r"Name: GLIBC_(\S+)", needs)
    return {f"GLIBC_{name}": release_of(name if name[0].isdigit() else platform.libc_ver()[1]) for name in names}


def needs_under(folder: Path) -> dict[Path, dict[str, Release]]:
    needs = {file: versions_needed(file) for file in sorted(folder.rglob("*")) if is_elf(file)}
    if not any(needs.values()):
        sys.exit("there is no ELF file that uses glibc")
    return needs


def floor_of(needs: dict[Path, dict[str, Release]]) -> str:
    return text_of(max(release for versions in needs.values() for release in versions.values()))


def symbols_of(file: Path, version: str) -> list[str]:
    table = output_of("readelf", "--wide", "--dyn-syms", file)
    return re.findall(rf"(\S+@{re.escape(version)}) ", table) or [version]


def check(folder: Path, limit: Release | None) -> None:
    needs = needs_under(folder)
    faults = []
    for file, versions in needs.items():
        newer = [version for version, release in versions.items() if limit and release > limit]
        if symbols := [symbol for version in newer for symbol in symbols_of(file, version)]:
            faults.append(f"  {file.relative_to(folder)}: {', '.join(symbols[:3])}{', ...' * (len(symbols) > 3)}")
    if faults and limit:
        sys.exit("\n".join([f"These need a glibc past {text_of(limit)}:", *faults]))
    print(floor_of(needs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--at-most", type=release_of, metavar="RELEASE", help="fail, and name the files, past this one")
    arguments = parser.parse_args()
    if arguments.path.is_dir():
        check(arguments.path, arguments.at_most)
        return
    with tempfile.TemporaryDirectory() as folder:
        if subprocess.run(["tar", "-xf", arguments.path, "-C", folder], check=False).returncode != 0:
            sys.exit(f"{arguments.path} is neither a folder nor an archive")
        check(Path(folder), arguments.at_most)


if __name__ == "__main__":
    main()
