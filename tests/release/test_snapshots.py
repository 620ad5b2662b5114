"""What programs are written against. Nothing in a snapshot may be taken away or changed in meaning.

After adding to one of these, run this file with UPDATE_SNAPSHOTS=1, and read the difference.
"""

import html
import inspect
import json
import os
import re
import subprocess
from pathlib import Path

import duckdb
import pytest
import topsketch
import topsketch.duckdb
import topsketch.spark
from support import BINARY, ROOT, ask, serving
from topsketch._options import GroupedRisingOptions, SplitOptions, SummaryOptions


def help_pages():
    def page(*command):
        return subprocess.check_output(
            [BINARY, *command, "--help"], text=True, env={"COLUMNS": "100"}
        )

    listed = page().split("Commands:\n")[1].split("\n\n")[0]
    commands = [name for name in re.findall(r"^  (\S+)", listed, re.MULTILINE) if name != "help"]
    return "\n".join([page(), *(f"==== {name}\n{page(name)}" for name in commands)])


def openapi():
    with serving("http") as port:
        description = json.loads(ask(port, "GET", "/openapi.json")[1])
    del description["info"]["version"]
    return json.dumps(description, indent=1, sort_keys=True, ensure_ascii=False) + "\n"


def rust_api():
    """Each declaration in the library's documentation, but for the standard library's own."""
    subprocess.run(
        ["cargo", "doc", "--quiet", "--no-deps", "-p", "topsketch"], cwd=ROOT, check=True
    )
    folder, lines = ROOT / "target/doc/topsketch", []
    for name in re.findall(r'<li><a href="(\w+\.\w+\.html)"', (folder / "all.html").read_text()):
        page = (folder / name).read_text().split('id="blanket-implementations"')[0]
        page = re.sub(r'<section[^>]*class="method trait-impl">.*?</section>', "", page, flags=re.S)
        found = re.findall(r'(?:item-decl"><code|code-header")>(.*?)</(?:code|h3|h4)>', page, re.S)
        texts = (html.unescape(re.sub(r"<[^>]*>|ⓘ", "", each)) for each in found)
        lines += [f"==== {name}", *(" ".join(text.split()) for text in texts)]
    return (
        "\n".join(line for line in lines if not re.search(r"Freeze|UnsafeUnpin|Structural", line))
        + "\n"
    )


def python_api():
    def described(name, thing):
        if not callable(thing) or name.endswith(("Error", "Charts")):
            return name
        parameters = inspect.signature(thing).parameters.values()
        bare = [parameter.replace(annotation=inspect.Parameter.empty) for parameter in parameters]
        return f"{name}{inspect.Signature(bare)}"

    lines = [f"option {name}" for name in SplitOptions.__annotations__]
    lines += [f"option of rising {name}" for name in GroupedRisingOptions.__annotations__]
    lines += [f"option of summarize {name}" for name in SummaryOptions.__annotations__]
    for module in topsketch, topsketch.spark, topsketch.duckdb:
        for name in module.__all__:
            thing = getattr(module, name)
            lines.append(described(f"{module.__name__}.{name}", thing))
            own = set(dir(thing)) - {*dir(list), *dir(ValueError)} | {"clear", "copy", "count"}
            members = sorted(own & set(dir(thing))) if inspect.isclass(thing) else []
            lines += [
                described(f"  {member}", getattr(thing, member))
                for member in members
                if not member.startswith("_")
            ]
    return "\n".join(lines) + "\n"


def sql_functions():
    with duckdb.connect(config={"allow_unsigned_extensions": True}) as connection:
        topsketch.duckdb.load(connection)
        functions = connection.execute(
            "select function_name, parameter_types, return_type from duckdb_functions()"
            " where function_name like 'topsketch%' order by all"
        ).fetchall()
    return "".join(f"{name}({', '.join(types)}) -> {result}\n" for name, types, result in functions)


def redis_commands():
    """Each name, with the least and the most arguments that it takes."""
    table = (ROOT / "crates/topsketch-server/src/redis/commands/mod.rs").read_text()
    commands = re.findall(r'Command::new\("(\S+)", (\w+), (\w+),', table)
    return "".join(" ".join(command) + "\n" for command in sorted(commands))


def metrics():
    with serving("http") as port:
        ask(port, "PUT", "/v1/charts/c")
        ask(port, "POST", "/v1/charts/c/events", '[{"key": "a"}]')
        pages = [ask(port, "GET", path)[1] for path in ("/metrics", "/v1/charts/c/metrics")]
    return "".join(sorted(re.findall(r"^# TYPE (.*\n)", "".join(pages), re.MULTILINE)))


@pytest.mark.parametrize(
    ("name", "take"),
    [
        ("help.txt", help_pages),
        ("openapi.json", openapi),
        ("rust.txt", rust_api),
        ("python.txt", python_api),
        ("sql.txt", sql_functions),
        ("redis.txt", redis_commands),
        ("metrics.txt", metrics),
    ],
)
def test_snapshot(name, take):
    path, now = Path(__file__).with_name("snapshots") / name, take()
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(now)
    assert now == path.read_text()
