"""Turns a staged install into an archive that needs only glibc of the node. The target `archive` runs it."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from hide_symbols import hide_unshared_symbols
from program_output import output_of

# glibc belongs to the node's loader, NVIDIA's libraries to its driver, and libibverbs to its providers.
NODES_OWN = re.compile(
    r"(ld-linux.*|lib(c|m|mvec|dl|rt|util|anl|nsl|resolv|pthread"
    r"|cuda|cudart|cublas.*|cudnn.*|nccl|nv.*|ibverbs|rdmacm|mlx5|efa))\.so"
)
# MPI plugins for fabrics and GPUs would bring whole stacks with them, and ranks do no file I/O or launching.
UNUSED_PLUGIN = re.compile(
    r"mca_(io|fs|fbtl|fcoll|sharedfp|spml|sshmem|scoll|memheap|atomic|plm|ras|rmaps|odls|mtl)_"
    r"|_(ucx|ucc|uct|ofi|openib|usnic|hcoll|flux|rocm|ze|gpusm|rgpusm|smcuda|cuda|munge)\.so"
)


def libraries_of(program: Path) -> dict[str, Path]:
    """What the program needs and the node need not have, directly or not, by the name that it is loaded under."""
    resolved = dict(re.findall(r"^\s*(\S+) => (/.*) \(0x", output_of("ldd", program), re.MULTILINE))
    found: dict[str, Path] = {}
    pending = [program]
    while pending:
        for name in output_of("patchelf", "--print-needed", pending.pop()).split():
            if name in found or NODES_OWN.match(name):
                continue
            if name not in resolved:
                sys.exit(f"{program} needs {name}, which the loader cannot find")
            found[name] = Path(resolved[name])
            pending.append(found[name])
    return found


def foreign_libraries(programs: list[Path], known: list[Path]) -> list[Path]:
    libraries = {name: path for program in programs for name, path in libraries_of(program).items()}
    known_names = {file.name for file in known}
    return [path for name, path in libraries.items() if name not in known_names]


def plugins_in(library_folder: Path, project: str) -> list[Path]:
    plugins = sorted(library_folder.glob(f"{project}*/*mca_*.so"))
    return [plugin for plugin in plugins if not UNUSED_PLUGIN.search(plugin.name)]


def copy_into(folder: Path, files: Iterable[Path]) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    return [Path(shutil.copyfile(file, folder / file.name)) for file in files]


def point_at(folders: list[Path], file: Path) -> None:
    """RPATH outranks LD_LIBRARY_PATH, where a cluster often has an MPI of its own; RUNPATH does not."""
    path = ":".join(f"$ORIGIN/{os.path.relpath(folder, file.parent)}" for folder in folders)
    output_of("patchelf", "--force-rpath", "--set-rpath", path, file)


def forget_prefix(prefix: Path, file: Path) -> None:
    """conda's libraries seek settings and plugins under their prefix, which on a node anyone may be able to make."""
    built = os.fsencode(prefix)
    nowhere = b"/proc/0".ljust(len(built), b"/")[: len(built)]
    file.write_bytes(file.read_bytes().replace(built, nowhere))


def is_conda(prefix: Path) -> bool:
    return (prefix / "conda-meta").is_dir()


def conda_notices(prefix: Path, files: set[Path]) -> dict[str, list[Path]]:
    notices = {}
    for record in prefix.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        if any(prefix / name in files for name in package["files"]):
            texts = Path(package["extracted_package_dir"], "info/licenses").rglob("*")
            notices[package["name"]] = [text for text in texts if text.is_file()] or [record]
    return notices


def debian_notices(files: set[Path]) -> dict[str, list[Path]]:
    if not files or not shutil.which("dpkg-query"):
        return {}
    patterns = [f"*/{file.parent.name}/{file.name}" for file in files]
    owners = subprocess.run(["dpkg-query", "--search", *patterns], text=True, capture_output=True, check=False).stdout
    packages = {line.split(":")[0] for line in owners.splitlines() if not line.startswith("diversion")}
    notices = {package: [Path("/usr/share/doc", package, "copyright")] for package in packages}
    return notices | {"common-licenses": list(Path("/usr/share/common-licenses").iterdir())}


def write_notices(folder: Path, prefix: Path, bundled: Iterable[Path]) -> None:
    files = {file.resolve() for file in bundled}
    notices = conda_notices(prefix.resolve(), files) if is_conda(prefix) else debian_notices(files)
    if not notices:
        print("warning: no licence notices were found for the bundled libraries", file=sys.stderr)
    for package, texts in notices.items():
        copy_into(folder / package, filter(Path.exists, texts))


def bundle(stage: Path, projects: dict[str, list[Path]], linked: list[Path]) -> None:
    """Workers open the node's NCCL and libibverbs, whose own needs (OpenSSL, hwloc, libnl) a worker's RPATH would
    answer too. So what only the program and MPI need lies in a private folder, off the other workers' path."""
    shared, private = stage / "lib/muster", stage / "lib/muster/private"
    staged = [file for part in ("bin", "libexec/muster", "lib/muster") for file in (stage / part).glob("*")]
    ours = [file for file in staged if not file.is_symlink()]
    workers = [file for file in ours if file.parent != stage / "bin" and "-mpi" not in file.name]
    others = [file for file in ours if file not in workers]
    plugins = {project: plugins_in(libraries, project) for project, (_, libraries) in projects.items()}
    all_plugins = [plugin for found in plugins.values() for plugin in found]
    for_workers = foreign_libraries(workers, known=ours)
    for_others = foreign_libraries(others + all_plugins, known=ours + for_workers)

    shared_copies = copy_into(shared, for_workers)
    private_copies = copy_into(private, for_others)
    for project, (home, _) in projects.items():
        private_copies += copy_into(shared / project, plugins[project])
        copy_into(shared / "help" / project, home.glob(f"share/{project}/help-*.txt"))
    output_of("strip", "--strip-unneeded", *shared_copies, *private_copies)
    for file in workers + shared_copies:
        point_at([shared], file)
    for file in others + private_copies:
        point_at([shared, private], file)
    prefix = projects["openmpi"][0]
    if is_conda(prefix):
        # A distribution's libraries stay whole, since a node's plugins may ask for them by the same names.
        hide_unshared_symbols(ours + shared_copies + private_copies)
        for file in shared_copies + private_copies:
            forget_prefix(prefix, file)
    write_notices(stage / "share/doc/muster/third-party", prefix, for_workers + for_others + all_plugins + linked)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", type=Path)
    parser.add_argument("archive", type=Path)
    for project in ("openmpi", "pmix"):
        parser.add_argument(f"--{project}", type=Path, nargs=2, metavar=("PREFIX", "LIBDIR"), required=True)
    parser.add_argument("--linked", type=Path, nargs="*", default=[], help="static libraries, for their notices")
    arguments = parser.parse_args()
    if not shutil.which("patchelf"):
        sys.exit("the archive needs patchelf, which `scripts/setup archive` installs")

    stage, archive = arguments.stage, arguments.archive
    bundle(stage, {"openmpi": arguments.openmpi, "pmix": arguments.pmix}, arguments.linked)
    for_all_users = ["--owner=0", "--group=0", "--mode=a+rX,go-w"]
    output_of("tar", "-czf", archive, *for_all_users, "--sort=name", "-C", stage.parent, stage.name)
    print(f"{archive}: {archive.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
