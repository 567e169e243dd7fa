"""Searching this process's memory for text."""

import gc


def texts_that_hold(*halves):
    """The live strings with this word, in any case. It comes in halves so as not to be one."""
    gc.collect()
    word, seen, waiting, found = "".join(halves).lower(), set(), gc.get_objects(), []
    while waiting:
        if id(held := waiting.pop()) in seen or held is word or held is found:
            continue
        seen.add(id(held))
        if type(held) in (str, bytes):
            if (word if type(held) is str else word.encode()) in held.lower():
                found.append(held[:200])
        else:  # the collector lists no container that holds only strings, and skips their keys
            waiting += gc.get_referents(held)
            waiting += held if type(held) is dict else ()
    return found
