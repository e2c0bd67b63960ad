"""scripts/add_nvidia_libraries.py. The real libraries are too large to copy in every test run."""

import json

from deploy.release import script
from lab.program import muster

CUDA_12 = ["libcublasLt.so.12", "libnvrtc.so.12", "libnvrtc-builtins.so.12.8"]
CUDA_13 = ["libcublasLt.so.13", "libnvrtc.so.13", "libnvrtc-builtins.so.13.0"]
OTHERS = ["libcudnn.so.9", "libcudnn_graph.so.9", "libcudnn_ops.so.9", "libnccl.so.2"]


def folder_of(folder, names):
    """As NVIDIA lays them out: the name that is loaded is a link."""
    folder.mkdir(parents=True)
    for name in names:
        (folder / f"{name}.1.2").write_text(name)
        (folder / name).symlink_to(f"{name}.1.2")
    return folder


def install_with(prefix, *workers):
    (prefix / "libexec/muster").mkdir(parents=True)
    for worker in workers:
        (prefix / "libexec/muster" / f"muster-worker-{worker}").touch()
    return prefix


def test_the_libraries_of_the_newest_worker_are_copied_whole(tmp_path):
    prefix = install_with(tmp_path / "muster", "gpu-cuda11", "gpu-cuda12")
    toolkit = folder_of(tmp_path / "toolkit", [*CUDA_12, *CUDA_13, "libcufft.so.11"])
    others = folder_of(tmp_path / "others", OTHERS)
    for _ in range(2):
        assert script("add_nvidia_libraries.py", prefix, toolkit, others).code == 0
    copies = {file.name: file for file in (prefix / "lib/muster-nvidia").glob("lib*")}
    assert sorted(copies) == sorted(CUDA_12 + OTHERS)
    assert all(not file.is_symlink() and file.read_text() == name for name, file in copies.items())
    on_workers_path = [file.read_text() for file in (prefix / "lib/muster").iterdir()]
    assert on_workers_path == ["libnvrtc-builtins.so.12.8"]


def test_what_is_missing_is_named_and_nothing_is_added(tmp_path):
    libraries = folder_of(tmp_path / "toolkit", CUDA_12 + OTHERS)
    for worker, cause in [("gpu-cuda13", "no libcublasLt.so.13"), ("host", "no GPU worker")]:
        prefix = install_with(tmp_path / worker, worker)
        answer = script("add_nvidia_libraries.py", prefix, libraries)
        assert (answer.code, cause in answer.err, (prefix / "lib").exists()) == (1, True, False)


def test_the_report_says_whose_libraries_were_used(tmp_path):
    record = muster("check", "--only", "env", "--format", "json").record
    used = ["/opt/m/lib/muster-nvidia/libnccl.so.2", "/opt/muster-nvidia/libcudnn.so.9"]
    task = {"node": record["nodes"][0]["name"], "gpus": ["GPU-0"]}
    record["evidence"]["trials"].append({"task": task, "outcome": {"libraries": used}})
    (tmp_path / "record.json").write_text(json.dumps(record))
    report = " ".join(muster("judge", tmp_path / "record.json").out.split())
    assert f"tested with Muster's own {used[0]}, the node's {used[1]}." in report
