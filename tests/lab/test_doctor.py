"""`muster doctor` on saved kernel logs."""

import pytest
from lab.program import muster

TIMEOUT = "[Tue Mar  4 10:00:00 2025] NVRM: Xid (PCI:0000:5d:00): 119, pid=812, name=python, Timeout waiting for GSP\n"
PAGE_FAULT = "[Tue Mar  4 10:00:00 2025] NVRM: Xid (PCI:0000:5d:00): 31, pid=812, name=python, Ch 00000008, MMU Fault\n"


def doctor(tmp_path, content, *options):
    log = tmp_path / "dmesg.txt"
    log.write_bytes(content if isinstance(content, bytes) else content.encode())
    return muster("doctor", "--kernel-log", log, "--format", "json", *options)


def xid_status(answer):
    return [result["status"] for result in answer.results("gpu.xid")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_serious_xid_fails(tmp_path, encoding):
    answer = doctor(tmp_path, TIMEOUT.replace("\n", "\r\n").encode(encoding))
    finding = answer.finding("gpu.xid_event")
    assert (answer.code, finding["action"], finding["pci_address"]) == (1, "DRAIN", "0000:5d:00.0")
    assert finding["summary"].startswith("Xid 119")


def test_a_log_with_the_zeros_of_a_crash_is_read(tmp_path):
    assert xid_status(doctor(tmp_path, PAGE_FAULT + "\0" * 64 + TIMEOUT)) == ["FAIL"]


def test_a_gpu_that_is_gone_as_the_driver_loads(tmp_path):
    start = "[ 18.3] NVRM: The NVIDIA GPU 0000:91:00.0\n   NVRM: (PCI ID: 10de:2330) installed in this system "
    gone = doctor(tmp_path, start + "has\n   NVRM: fallen off the bus and is not responding to commands.\n")
    assert (gone.code, gone.finding("gpu.xid_event")["pci_address"]) == (1, "0000:91:00.0")
    assert xid_status(doctor(tmp_path, start + "is not supported by this driver.\n")) == ["PASS"]


def test_a_record_is_no_kernel_log(tmp_path):
    assert doctor(tmp_path, '{"driver": "nvidia"}').code == 2


def test_application_xid_passes(tmp_path):
    answer = doctor(tmp_path, PAGE_FAULT)
    assert xid_status(answer) == ["PASS"]
    assert "Xid 31" in answer.results("gpu.xid")[0]["note"]


def test_old_xid_warns_and_can_fail_an_acceptance(tmp_path):
    log = TIMEOUT + "[Tue Mar 25 10:00:00 2025] eth0: link up\n"
    assert xid_status(doctor(tmp_path, log)) == ["WARN"]
    assert doctor(tmp_path, log, "--fail-on", "warn").code == 1


def test_saved_record_is_judged_the_same(tmp_path):
    record = tmp_path / "record.json"
    assert doctor(tmp_path, TIMEOUT, "--output", record).code == 1
    again = muster("judge", record)
    assert again.code == 1
    assert "Xid 119" in again.out


@pytest.mark.parametrize(
    ("content", "cause"), [("", "is empty"), ("dmesg: read kernel buffer failed\n", "not a kernel log")]
)
def test_file_that_is_no_log_is_refused(tmp_path, content, cause):
    answer = doctor(tmp_path, content)
    assert answer.code == 2
    assert cause in answer.err
    assert "dmesg.txt" in answer.err


@pytest.mark.parametrize(
    "start", ["Mar  4 10:00:00 gpu07", "2025-03-04T10:00:00.123456+00:00 gpu07", "[   12.500000] gpu07"]
)
def test_a_syslog_with_no_line_of_the_kernel_is_refused(tmp_path, start):
    programs = f"-- Boot 5f0c --\n{start} sshd[812]: Accepted key\n{start} nvidia-persistenced[9]: Started\n"
    answer = doctor(tmp_path, programs)
    assert (answer.code, "no line is from the kernel" in answer.err) == (2, True)
    assert xid_status(doctor(tmp_path, f"{programs}{start} kernel: eth0: link up\n")) == ["PASS"]


@pytest.mark.parametrize(
    "start",
    [
        "[   12.500000] ",
        "<6>[   12.500000] ",
        "[Tue Mar  4 10:00:00 2025] ",
        "2025-03-04T10:00:00,123456+00:00 ",
        "6,1,9,-;",
    ],
)
def test_a_clean_dmesg_passes(tmp_path, start):
    assert xid_status(doctor(tmp_path, f"{start}eth0: link up\n{start}systemd[1]: Started\n")) == ["PASS"]


def test_a_compressed_log_is_refused(tmp_path):
    assert doctor(tmp_path, b"\x1f\x8b\x08\x08\0\0\0\0\0\x03nvidia-bug-report.log\0\xed\xbd").code == 2
