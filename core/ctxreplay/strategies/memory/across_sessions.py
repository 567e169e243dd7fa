"""Memory from the same user's earlier sessions."""

from pydantic import Field

from ctxreplay.engine.context import Context
from ctxreplay.engine.services import EarlierSession
from ctxreplay.engine.strategy import Adding

_DAY_SECONDS = 86_400


class AcrossSessions(Adding):
    """A strategy that can also draw on earlier sessions."""

    across_sessions: bool = Field(
        False, description="Also draw on the same user's earlier sessions in the store."
    )
    ttl_days: float = Field(
        90, gt=0, description="What is older when a session starts is left out."
    )

    def earlier(self, context: Context) -> list[EarlierSession]:
        """What is still alive of them. It is settled at the first turn."""
        if (self, "earlier") not in context.memo:
            oldest = (context.delta.time or 0) - self.ttl_days * _DAY_SECONDS
            alive = (
                one._replace(
                    blocks=[b for b in one.blocks if b.time and b.time.timestamp() >= oldest]
                )
                for one in (context.services.earlier() if self.across_sessions else ())
            )
            context.memo[self, "earlier"] = [one for one in alive if one.blocks]
        found: list[EarlierSession] = context.memo[self, "earlier"]
        return found
