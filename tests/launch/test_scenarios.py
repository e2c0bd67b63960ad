"""The launch checks on real agents and sockets, with no Paddle installed."""

import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from lab.cluster import HEAD
from lab.program import MUSTER, Answer, muster, run
from launch.comparison import corrected_lines, failures, lab_for, predict, table_of
from launch.scenarios import FAULTY, HEALTHY, IPS, MASTER, ODD, SCENARIOS, Scenario

LAUNCH = ["--", "python3", "-m", "paddle.distributed.launch"]


def scenario_called(name: str) -> Scenario:
    return next(each for each in SCENARIOS if each.name == name)


def predictions(scenarios: list[Scenario]) -> list[tuple[Scenario, Answer]]:
    def in_own_lab(scenario: Scenario) -> tuple[Scenario, Answer]:
        with lab_for(scenario) as lab:
            return scenario, predict(lab, scenario)

    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(in_own_lab, scenarios))


def test_healthy_jobs_are_ready():
    for scenario, answer in predictions([each for each in HEALTHY + ODD if not each.needs_etcd]):
        assert (answer.code, failures(answer)) == (0, []), scenario.name
        assert answer.value("launch.rehearsal", "connections") > 0, scenario.name


def test_faults_are_named_and_drain_nothing():
    for scenario, answer in predictions(FAULTY):
        assert scenario.fault in failures(answer), scenario.name
        assert all(finding["action"] == "FIX" and finding["fix"] for finding in answer.record["findings"]), (
            scenario.name
        )


def test_the_holder_of_a_port_is_named_and_another_port_offered():
    scenario = Scenario("", MASTER)
    with lab_for(scenario) as lab:
        holder = lab.listen("n0", 8090)
        lab.listen("n0", 8091)
        answer = predict(lab, scenario)
    assert f"python3 (pid {holder})" in answer.finding("launch.port_taken")["evidence"]
    assert corrected_lines(answer)["n2"].endswith("--master 10.88.0.1:8092 --nnodes 3 train.py")


def test_a_held_worker_port_is_named_and_stops_nothing():
    scenario = Scenario("", f"{IPS} --nproc_per_node 2")
    with lab_for(scenario) as lab:
        holder = lab.listen("n2", 6071)
        lab.listen("n1", 6072)
        answer = predict(lab, scenario)
    assert (answer.code, answer.findings) == (0, ["WARN launch.port_taken n2 FIX"])
    assert f"port 6071 on n2: it is held by python3 (pid {holder})" in answer.finding("launch.port_taken")["evidence"]


def test_calls_that_get_through_at_a_retest_are_no_firewall():
    scenario = Scenario("", MASTER)
    with lab_for(scenario) as lab:
        lab.drop("n1", f"ip saddr {lab.address('n2')} tcp flags == syn numgen inc mod 1000 < 4")
        answer = predict(lab, scenario)
    assert (answer.code, answer.findings) == (0, [])


def test_a_link_that_loses_large_packets_is_not_called_a_firewall():
    scenario = Scenario("", IPS)
    with lab_for(scenario) as lab:
        lab.drop("n0", "tcp dport != 7341 meta length > 1000")
        answer = predict(lab, scenario)
    assert (failures(answer), "MTU" in answer.finding("launch.blocked")["fix"]) == (["launch.blocked n0"], True)


def test_wrappers_are_seen_through_or_owned_up_to():
    def findings(wrapper: str) -> list[str]:
        check = [MUSTER, "check", "--only", "launch", "--format", "json", "--", *wrapper.split()]
        return run(lab.inside("n0", [*check, *LAUNCH[1:], "--nproc_per_node=2", "inner.py"])).findings

    with lab_for(Scenario("", "", nodes=())) as lab:
        (lab.job_of("n0") / "src").mkdir()
        (lab.job_of("n0") / "src/inner.py").touch()
        for wrapper in ("nohup numactl -C 0", "conda run -n paddle", "env -C log"):
            assert findings(wrapper) == ["FAIL launch.missing_file - FIX"], wrapper
        for wrapper in ("env -C src", f"env --chdir={lab.job}/src", "apptainer exec --nv paddle.sif"):
            assert findings(wrapper) == [], wrapper
        assert findings("sudo docker run --gpus all paddle") == ["ERROR launch.not_predicted - FIX"]


def test_no_line_is_offered_that_a_firewall_would_stop():
    scenario = scenario_called("master by name")
    with lab_for(scenario) as lab:
        lab.firewall("n0", "8090")
        answer = predict(lab, scenario)
    assert failures(answer) == ["launch.no_master -", "launch.blocked n0"]
    assert corrected_lines(answer) == {}


def test_the_list_supplies_the_hosts_and_the_caller_the_folder():
    with lab_for(Scenario("", IPS)) as lab:
        (lab.job_of("n1") / "train.py").unlink()
        record = lab.folder / "record.json"
        options = ["--insecure", "--only", "launch", "--record", str(record)]
        answer = run(lab.inside(HEAD, [MUSTER, "check", *options, *LAUNCH, IPS.replace(" ", "="), "train.py"]))
        judged_again = muster("judge", record)
    assert answer.code == 1
    assert f"{lab.job}/train.py does not exist on n1" in " ".join(answer.out.split())
    assert re.search(r"^2 +3 +n2 +0 .* gloo +10.88.0.3:6070 +10.88.0.1:6070$", answer.out, re.MULTILINE)
    assert judged_again.out == answer.out


def test_this_machine_takes_the_callers_variables():
    with lab_for(Scenario("", "", nodes=())) as lab:
        check = lab.inside("n0", [MUSTER, "check", "--only", "launch", "--format", "json"])
        two = run([*check, *LAUNCH, "train.py"], {"PADDLE_NPROC_PER_NODE": "2"})
        one_of_three = run([*check, *LAUNCH, *MASTER.split(), "train.py"])
        three = run([*check, "--local", "3", *LAUNCH, "--master=127.0.0.1:8090", "--nnodes=3", "train.py"])
    assert (two.code, [row["rank"] for row in table_of(two, "launch.plan")]) == (0, ["0", "1"])
    assert (one_of_three.code, one_of_three.findings) == (3, ["ERROR launch.not_predicted - FIX"])
    assert (three.code, three.findings) == (0, [])


def test_a_corrected_line_keeps_the_users_words_and_no_secret():
    arguments = ["--title", "it's $HOME; `id`", "", "模型"]
    scenario = replace(scenario_called("dead proxy"), script=shlex.join(["train.py", *arguments]))
    scenario.env = {"HTTP_PROXY": "http://me:hunter2@10.88.0.254:3128"}
    with lab_for(scenario) as lab:
        answer = predict(lab, scenario)
    assert shlex.split(corrected_lines(answer)["n0"])[-4:] == arguments
    assert "hunter2" not in answer.out + answer.err


def test_wrong_calls_are_refused():
    calls = {
        "need the job's line": ["--only", "launch"],
        "not a launch line": ["--", "python3", "train.py"],
        "HOSTS=LINE": ["--launch-on", "python3 -m paddle.distributed.launch --rank=0 a.py"],
        "two lines": ["--launch-on", "a=fleetrun a.py", "--launch-on", "a,b=fleetrun a.py"],
        "only a shell": ["--", "python3 -m paddle.distributed.launch --rank $RANK a.py"],
        "--ips": [*LAUNCH, "--ips", "10.88.0.1,[", "a.py"],
    }
    for words, options in calls.items():
        answer = muster("check", *options)
        assert (answer.code, words in answer.err) == (2, True), answer.err


def test_the_manual_lists_every_scenario():
    page = (Path(__file__).resolve().parents[2] / "docs/launch-scenarios.md").read_text()
    assert [each.name for each in SCENARIOS if f"| {each.name} |" not in page] == []
