"""The commands of docs/publishing.md, as a reader would run them."""

import json
import re
import subprocess

from support import at_port, examples, serving


def test_the_pages_commands_run(tmp_path):
    first, *others = examples("docs/publishing.md", "sh")
    make_token, serve, commands = first.split("\n", 2)
    subprocess.run(make_token, shell=True, cwd=tmp_path, check=True)
    options = serve.replace(" token ", f" {tmp_path}/token ").split()[2:-1]
    with serving("http", *options) as port:
        script = at_port("".join([commands, *others]), port)
        script = re.sub(r"curl ", "curl --silent --write-out '\\\\n' ", script)
        printed = subprocess.check_output(["bash", "-ec", script], cwd=tmp_path, text=True)
    replies = [json.loads(line) for line in printed.splitlines() if line]
    assert len(replies) == 7 and not any("error" in reply for reply in replies), replies
    shown = json.loads(examples("docs/publishing.md", "json")[0])
    assert replies[2] == shown | {name: replies[2][name] for name in ("start", "end")}
    assert len(replies[3]["blocked"]) == 2
