"""Who is using the store, and whether they may do what only administrators may."""

import getpass
from contextlib import suppress
from typing import NamedTuple

from ctxreplay.model.errors import NotAllowed


class Actor(NamedTuple):
    """A signed-in person, a token, or an account of this machine."""

    name: str
    is_admin: bool = True

    @classmethod
    def of_this_process(cls) -> "Actor":
        with suppress(KeyError, OSError):  # a container's user may have no name
            return cls(getpass.getuser())
        return cls("")

    def must_be_admin(self, to: str) -> None:
        if not self.is_admin:
            raise NotAllowed(f"Only an administrator may {to}.")
