"""Sessions whose late replies need something early: ten codes, or the lines of a file."""

import json

from tests.support.sessions import call, exchanges, reply, result, sized, user


def order_log(number, model="gpt-4o", **fields):
    """Twelve turns. Each message costs 100 tokens, so turn n's prompt is 200n - 100, plus 3."""
    codes = " ".join(f"REF-{7001 + 10 * number + i}" for i in range(10))
    messages = exchanges(12, 100)
    messages[2], messages[-1] = user(sized(codes, 100)), reply(codes)
    return {"id": f"order-{number}", "model": model, "messages": messages, **fields}


def lookup_log(number, model="gpt-4o", steps=12, **fields):
    """An agent that looks up ten codes, runs long commands, and then reports the codes."""
    rows = "\n".join(f"Parcel {i} has the code REF-{7001 + 10 * number + i}" for i in range(10))
    messages = [user("List my parcels."), call("a", tool="parcels"), result("a", rows)]
    messages += [*ran_tests(steps, output="passed"), reply(rows)]
    return {"id": f"lookup-{number}", "model": model, "messages": messages, **fields}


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
