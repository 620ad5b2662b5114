"""The units in deploy/systemd, with the settings of docs/systemd.md."""

import json
import re
import shlex
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest
from support import BINARY, ROOT, ask, bearer, eventually, examples, running

SERVER, EDGE = "topsketch.service", "topsketch-edge@.service"


def unit(name):
    text = (ROOT / "deploy/systemd" / name).read_text()
    return text.replace("/usr/local/bin/topsketch", str(BINARY))


def settings(text, name):
    return re.findall(rf"^{name}=(.*)", text.replace("\\\n", " "), re.MULTILINE)


def start(name, folder, configuration):
    """Runs a unit's command as systemd would, on a machine whose root is `folder`."""
    text = unit(name).replace("%i", "nginx").replace("%H", "web-1")
    credentials = folder / "credentials" / name
    credentials.mkdir(parents=True, exist_ok=True)
    for credential in settings(text, "LoadCredential"):
        target, source = credential.split(":/")
        shutil.copy(folder / source, credentials / target)
    variables = dict(line.split("=", 1) for line in configuration.splitlines())
    variables["CREDENTIALS_DIRECTORY"] = str(credentials)
    for state in settings(text, "StateDirectory"):
        (folder / "var/lib" / state).mkdir(parents=True, exist_ok=True)
        variables["STATE_DIRECTORY"] = str(folder / "var/lib" / state)
    (command,) = settings(text, "ExecStart")
    words = []
    for word in shlex.split(command):
        if re.fullmatch(r"\$\w+", word):
            words += shlex.split(variables[word[1:]])
        else:
            words.append(re.sub(r"\$\{(\w+)\}", lambda match: variables[match[1]], word))
    return running(*words, stderr=subprocess.PIPE, cwd=folder)


@contextmanager
def stopping(started):
    """Ends a unit with SIGTERM, after which systemd takes any exit code but 0 for a failure."""
    with started as process:
        yield process
        process.terminate()
        assert process.wait(30) == 0, process.stderr.read()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is missing")
@pytest.mark.parametrize("name", [SERVER, EDGE])
def test_systemd_has_no_complaint(name, tmp_path):
    path = tmp_path / name.replace("@", "@nginx")
    path.write_text(unit(name))
    verified = subprocess.run(
        ["systemd-analyze", "verify", path], capture_output=True, text=True, timeout=60
    )
    assert verified.returncode == 0, verified.stderr
    # A misspelt setting is only a warning, and the machine's own units may cause others.
    assert path.name not in verified.stderr


def test_the_commands_count_a_log_once_through_a_restart(tmp_path):
    (tmp_path / "etc/topsketch").mkdir(parents=True)
    (tmp_path / "etc/topsketch/token").write_text("writer\n")
    (tmp_path / "etc/topsketch/read-token").write_text("reader\n")
    log = tmp_path / "access.log"
    server_conf, edge_conf = examples("docs/systemd.md", "ini")
    server_conf = server_conf.replace("0.0.0.0:7070", "127.0.0.1:0")
    edge_conf = edge_conf.replace("/var/log/nginx", str(tmp_path))

    def counts():
        status, text = ask(port, "GET", "/v1/charts/paths/top?group=200", None, bearer("reader"))
        assert status == 200, text
        return {row["key"]: row["count"] for row in json.loads(text)["rows"]}

    for lines in (1, 2):
        with log.open("a") as file:
            now = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime())
            print(f'192.0.2.1 - - [{now}] "GET /users/{lines} HTTP/1.1" 200 5 "-" "-"', file=file)
        with stopping(start(SERVER, tmp_path, server_conf)) as server:
            port = int(server.stderr.readline().rpartition(":")[2])
            assert ask(port, "PUT", "/v1/charts/paths", None, bearer("reader"))[0] == 403
            created, _ = ask(port, "PUT", "/v1/charts/paths", None, bearer("writer"))
            assert created == (201 if lines == 1 else 200)
            before = counts()
            here = edge_conf.replace("charts.internal:7070", f"127.0.0.1:{port}")
            with stopping(start(EDGE, tmp_path, here)):
                eventually(lambda before=before: counts() != before)
            assert counts() == {"/users/:id": lines}
    assert (tmp_path / "var/lib/topsketch/store.sqlite").exists()
