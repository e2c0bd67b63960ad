"""Turns the archive into a .deb and an .rpm, which install the same files under /usr."""

import argparse
import gzip
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from glibc_floor import floor_of, needs_under
from program_output import output_of

SOURCES = Path(__file__).resolve().parents[1] / "deploy/packages"
DEBIAN_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def lay_out(archive: Path, tree: Path) -> None:
    prefix = tree / "usr"
    prefix.mkdir(parents=True)
    output_of("tar", "-xf", archive, "--strip-components=1", "--no-same-permissions", "-C", prefix)
    (tree / "etc/muster").mkdir(parents=True)
    shutil.copyfile(prefix / "share/muster/systemd/muster.yaml", tree / "etc/muster/muster.yaml")
    page = prefix / "share/man/man1/muster.1"
    page.with_suffix(".1.gz").write_bytes(gzip.compress(page.read_bytes(), mtime=0))
    page.unlink()


def fill_in(name: str, facts: dict[str, str], folder: Path) -> Path:
    text = re.sub(r"@([A-Z]+)@", lambda match: facts[match[1]], (SOURCES / name).read_text())
    (folder / name).write_text(text)
    return folder / name


def make_deb(tree: Path, facts: dict[str, str], folder: Path) -> Path:
    # Debian's zsh looks there, and its users look for a copyright file.
    (tree / "usr/share/zsh/site-functions").rename(tree / "usr/share/zsh/vendor-completions")
    (tree / "usr/share/doc/muster/copyright").symlink_to("LICENSE")
    architecture = DEBIAN_ARCHITECTURES[facts["MACHINE"]]
    kib = output_of("du", "-sk", tree).split()[0]
    control = tree / "DEBIAN"
    control.mkdir()
    fill_in("control", facts | {"ARCHITECTURE": architecture, "KIB": kib}, control)
    (control / "conffiles").write_text("/etc/muster/muster.yaml\n")
    for name, script in {"postinst": "after_install.sh", "prerm": "before_removal.sh"}.items():
        Path(shutil.copyfile(SOURCES / script, control / name)).chmod(0o755)
    package = folder / f"muster_{facts['VERSION']}_{architecture}.deb"
    output_of("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", tree, package)
    return package


def make_rpm(tree: Path, facts: dict[str, str], folder: Path) -> Path:
    name = f"muster-{facts['VERSION']}-1.{facts['MACHINE']}.rpm"
    macros = {"_topdir": tree.parent, "_rpmdir": folder, "_rpmfilename": name, "tree": tree, "scripts": SOURCES}
    definitions = [f"--define={macro} {value}" for macro, value in macros.items()]
    output_of("rpmbuild", "--quiet", "-bb", *definitions, fill_in("muster.spec", facts, tree.parent))
    return folder / name


MAKERS = {"deb": ("dpkg-deb", make_deb), "rpm": ("rpmbuild", make_rpm)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--only", choices=MAKERS)
    parser.add_argument("--into", type=Path, metavar="DIR", help="default: beside the archive")
    arguments = parser.parse_args()
    named = re.fullmatch(r"muster-(?P<VERSION>[\d.]+)-linux-(?P<MACHINE>\w+)\.tar\.gz", arguments.archive.name)
    if not named or not arguments.archive.is_file():
        sys.exit(f"{arguments.archive} is not a muster-VERSION-linux-ARCH.tar.gz, as `scripts/archive` makes")
    folder = (arguments.into or arguments.archive.parent).resolve()
    folder.mkdir(parents=True, exist_ok=True)

    os.umask(0o022)
    for kind in [arguments.only] if arguments.only else MAKERS:
        tool, make = MAKERS[kind]
        if not shutil.which(tool):
            sys.exit(f"the .{kind} needs {tool}; --only makes the other package alone")
        with tempfile.TemporaryDirectory() as scratch:
            tree = Path(scratch, "tree")
            lay_out(arguments.archive, tree)
            package = make(tree, named.groupdict() | {"GLIBC": floor_of(needs_under(tree))}, folder)
        print(f"{package}: {package.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.cmd[0]} failed")
