"""`muster allreduce` over MPI."""

import re

import pytest
from lab.cluster import HEAD, LINK_MBIT, tcp_gigabytes_per_second
from lab.program import muster, run
from lab.sweep_output import COLLECTIVES, all_correct, rows_of

OVER_MPI = ("allreduce", "--backend", "mpi")


@pytest.mark.parametrize("collective", COLLECTIVES)
def test_every_collective_type_and_operation_gives_correct_results(collective):
    sizes = ("-b", "8", "-e", "128K", "-f", "128")
    answer = muster(
        *OVER_MPI, "--local", "3", "--collective", collective, *sizes, "-n", "1", "-d", "all", "-o", "all", "-r", "2"
    )
    assert answer.code == 0, answer.err
    rows = rows_of(answer.out)
    assert len(rows) == 3 * (8 * 4 if "reduce" in collective else 10)
    assert all_correct(rows, collective)
    # A rank's share is a multiple of 16 bytes.
    assert (rows[1].size, rows[1].count) == ((1024, 1024) if collective in ("all_reduce", "broadcast") else (1008, 336))
    assert "# Out of bounds values : 0 OK\n" in answer.out


def test_flags_for_the_threads_of_nccl_tests_are_accepted():
    answer = muster(*OVER_MPI, "--local", "2", "-b", "8", "-e", "8", "-t", "1", "-G", "20")
    assert (answer.code, len(rows_of(answer.out))) == (0, 1)
    assert "-G 20 is not used" in answer.err and "-t" not in answer.err
    assert "default 10m" in " ".join(muster("allreduce", "--help").out.split())


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        (("-b", "1G"), "--maxbytes"),
        (("-e", "lots"), "lots"),
        (("-d", "half"), "half"),
        (("-o", "mean"), "avg"),
        (("-n", "0"), "iters"),
        (("-r", "5"), "1 rank"),
    ],
)
def test_a_wrong_call_names_its_cause(flags, word):
    answer = muster(*OVER_MPI, *flags)
    assert (answer.code, answer.out) == (2, "")
    assert word in answer.err


@pytest.fixture
def three_nodes(lab):
    cluster = lab(3)
    cluster.start_agents()
    return cluster


def sweep(cluster, *flags):
    return run(cluster.inside(HEAD, cluster.command(*OVER_MPI, *flags)))


def test_the_rate_and_the_expectation_are_those_of_the_slowest_link(three_nodes):
    three_nodes.limit("n1", LINK_MBIT // 2)
    answer = sweep(three_nodes, "-b", "2M", "-e", "2M", "-n", "5", "-w", "0", "-c", "0")
    link = tcp_gigabytes_per_second(LINK_MBIT // 2)
    (row,) = rows_of(answer.out)
    assert row.wrong == ("N/A", "N/A")
    assert 0.5 * link < float(re.findall(r"Avg bus bandwidth +: (\S+)", answer.out)[0]) < 1.15 * link
    assert 0.5 * link < float(re.findall(r"Expected busbw +: about (\S+)", answer.out)[0]) < 1.15 * link


def test_a_sweep_that_is_too_long_ends_in_time_with_the_rows_it_has(three_nodes):
    answer = sweep(three_nodes, "-b", "64K", "-e", "256M", "-f", "8", "-n", "5", "--timeout", "10")
    assert answer.code == 3
    assert 1 <= len(rows_of(answer.out)) < 5
    assert "--timeout" in answer.err


def test_a_node_that_cannot_take_part_stops_the_sweep(three_nodes):
    three_nodes.agents["n2"].terminate()
    three_nodes.agents["n2"].wait()
    answer = sweep(three_nodes)
    assert (answer.code, answer.out) == (3, "")
    assert "n2 cannot take part" in answer.err
