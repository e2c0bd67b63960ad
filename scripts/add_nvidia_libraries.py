"""Copies cuBLASLt, cuDNN and NCCL into an install or an unpacked archive, for nodes that have only a driver."""

import argparse
import re
import shutil
import sys
from pathlib import Path

from make_archive import copy_into
from program_output import output_of

NOTICE = "These are NVIDIA's libraries, unchanged and under NVIDIA's licences. They were copied from:\n"


def newest_cuda_major(prefix: Path) -> int:
    workers = (prefix / "libexec/muster").glob("muster-worker-gpu-cuda*")
    majors = [int(worker.name.rpartition("cuda")[2]) for worker in workers]
    if not majors:
        sys.exit(f"{prefix} has no GPU worker, so nothing there would load NVIDIA's libraries")
    return max(majors)


def usual_folders() -> list[Path]:
    cache = output_of(shutil.which("ldconfig") or "/sbin/ldconfig", "-p")
    cached = re.findall(r"=> (/.*)/lib(?:cublasLt|cudnn|nccl|nvrtc)\.so", cache)
    return [Path(folder) for folder in dict.fromkeys(["/usr/local/cuda/lib64", *cached])]


def find(pattern: str, folders: list[Path]) -> Path:
    for folder in folders:
        if found := sorted(folder.glob(pattern)):
            return found[-1]
    sys.exit(f"there is no {pattern} in {' or '.join(map(str, folders))}")


def nvidia_libraries(major: int, folders: list[Path]) -> list[Path]:
    """cuDNN opens its own parts, and NVRTC for the kernels that it compiles, by name as it runs."""
    cublas_lt = find(f"libcublasLt.so.{major}", folders)
    cudnn = find("libcudnn.so.[89]", folders)
    parts = sorted(cudnn.parent.glob(f"libcudnn_*.so{cudnn.suffix}"))
    if cudnn.suffix == ".8":
        parts.append(find(f"libcublas.so.{major}", [cublas_lt.parent]))
    nvrtc = find("libnvrtc.so.11.2" if major == 11 else f"libnvrtc.so.{major}", folders)
    builtins = find(f"libnvrtc-builtins.so.{major}.?", [nvrtc.parent])
    return [cublas_lt, cudnn, *parts, nvrtc, builtins, find("libnccl.so.2", folders)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="the folder that holds bin/muster")
    parser.add_argument("folders", type=Path, nargs="*", help="where the libraries are (default: the loader's folders)")
    arguments = parser.parse_args()

    libraries = nvidia_libraries(newest_cuda_major(arguments.prefix), arguments.folders or usual_folders())
    folder = arguments.prefix / "lib/muster-nvidia"
    shutil.rmtree(folder, ignore_errors=True)
    copies = copy_into(folder, libraries)
    # They find each other through their own $ORIGIN. NVRTC has none, and looks on the worker's path.
    for builtins in folder.glob("libnvrtc-builtins.*"):
        link = arguments.prefix / "lib/muster" / builtins.name
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(Path("..", folder.name, builtins.name))
    (folder / "NOTICE").write_text(NOTICE + "".join(f"  {library.resolve()}\n" for library in libraries))
    print(f"{folder}: {len(copies)} libraries, {sum(copy.stat().st_size for copy in copies) / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
