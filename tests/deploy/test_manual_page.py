"""The manual page in real groff, and completion at the prompts of real shells."""

import os
import pty
import re
import select
import subprocess

from deploy.release import need
from lab.program import MUSTER, muster

# Each is typed, completed with a tab, and run.
COMPLETIONS = {
    "fingerp": "fingerprint",
    "check --expect-g": "check --expect-gpus",
    "agent --expect-g": "agent --expect-g",
    "check --level so": "check --level soak",
    "check --level=st": "check --level=standard",
    "check --only gpu,mpi.all": "check --only gpu,mpi.allreduce",
    "check --policy site": "check --policy site.yaml",
    "check --timeout site": "check --timeout site",
    "check --insecure --tls-dir s": "check --insecure --tls-dir secrets",
    "judge site": "judge site.yaml",
    "completion z": "completion zsh",
    "run -- cat site": "run -- cat site.yaml",
    "run -- true --expect-g": "run -- true --expect-g",
}


def flags_by_command():
    commands = re.findall(r"^ +([a-z][a-z-]+)  ", muster("--help").out, re.MULTILINE)
    assert {"check", "stdio-agent"} <= set(commands)
    listed = r"^ +(?:-\w, ?)?(--[a-z][a-z_-]+)"
    return {name: set(re.findall(listed, muster(name, "--help").out, re.MULTILINE)) - {"--help"} for name in commands}


def read_until(terminal, pattern):
    text = ""
    while not (found := re.search(pattern, text)):
        assert select.select([terminal], [], [], 60)[0], text
        text += os.read(terminal, 65536).decode()
    return found


def complete_in(shell, setup, folder):
    (folder / "site.yaml").touch()
    (folder / "secrets").mkdir()
    terminal, far_end = pty.openpty()
    variables = {"PATH": os.environ["PATH"], "HOME": str(folder), "TERM": "dumb", "MUSTER_CONFIG": "/dev/null"}
    streams = {"stdin": far_end, "stdout": far_end, "stderr": far_end}
    process = subprocess.Popen(["setsid", "--ctty", *shell], cwd=folder, env=variables, **streams)
    try:
        os.write(terminal, f'{setup}; muster() {{ echo "ran=$((1))<$*>"; }}; PS1="ready$((1))"\n'.encode())
        read_until(terminal, "ready1")
        completed = {}
        for typed in COMPLETIONS:
            os.write(terminal, f"muster {typed}\t\n".encode())
            completed[typed] = read_until(terminal, r"ran=1<(.*)>[\s\S]*ready1")[1].rstrip("/,=")
        return completed
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(far_end)


def test_the_page_has_every_flag_under_its_command():
    command = [need("groff"), "-man", "-Tutf8", "-ww", "-P-cbou"]
    done = subprocess.run(command, input=muster("manual").out, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    commands, checks = re.split("^CHECKS$", done.stdout, flags=re.MULTILINE)
    sections = re.findall(r"^   muster (\S+)((?:.|\n(?!   \S))*)", commands, re.MULTILINE)
    on_page = {name: set(re.findall(r"\n\n {7}(?:-\w, )?(--[a-z_-]+)", text)) for name, text in sections}
    assert on_page == flags_by_command()
    assert "mpi.allreduce" in checks


def test_bash_offers_every_flag_of_each_command():
    ask = 'source <("$0" completion bash); COMP_WORDS=(muster "$1" --); COMP_CWORD=2; _muster; echo ${COMPREPLY[@]}'
    for name, flags in flags_by_command().items():
        assert set(subprocess.check_output(["bash", "-c", ask, MUSTER, name], text=True).split()) == flags | {"--help"}


def test_bash_completes_at_its_prompt(tmp_path):
    assert complete_in(["bash", "--norc", "-i"], f"source <({MUSTER} completion bash)", tmp_path) == COMPLETIONS


def test_zsh_completes_at_its_prompt(tmp_path):
    (tmp_path / "_muster").write_text(muster("completion", "zsh").out)
    setup = "fpath+=($PWD); autoload compinit; compinit -u -D"
    assert complete_in([need("zsh"), "-f", "-i"], setup, tmp_path) == COMPLETIONS


def test_another_shell_is_refused():
    answer = muster("completion", "fish")
    assert (answer.code, answer.out, "not one of bash, zsh" in answer.err) == (2, "", True)
