"""Chats whose last reply needs ten codes from near their start."""

from tests.support.coding import ran_tests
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
