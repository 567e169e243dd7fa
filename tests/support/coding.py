"""A coding agent's steps: reading a file, running a command and making an edit."""

import json

from tests.support.sessions import call, result, sized


def source(name, lines=30):
    """A file's text, no line of which is in another file."""
    return "\n".join(f"{name} takes the next step, which is number {n}" for n in range(lines))


def read(name, lines=30):
    numbered = (f"{n:6}\t{line}" for n, line in enumerate(source(name, lines).split("\n"), 1))
    arguments = json.dumps({"file_path": f"src/{name}.py"})
    return [call("c", tool="Read", arguments=arguments), result("c", "\n".join(numbered))]


def ran_tests(count, tokens=300, output="run{}"):
    command = call("c", tool="Bash", arguments='{"command": "pytest"}')
    results = (result("c", sized(output.format(n), tokens)) for n in range(count))
    return [message for one in results for message in (command, one)]


def edit(name, lines=slice(0, 2)):
    old = "\n".join(source(name).split("\n")[lines])
    fields = {"file_path": f"src/{name}.py", "old_string": old, "new_string": "pass"}
    return [call("c", tool="Edit", arguments=json.dumps(fields)), result("c", "Edited.")]
