"""A session in which every field of the model is set somewhere, for round trips."""

from datetime import UTC, datetime

from ctxreplay.model import (
    Block,
    Clearing,
    Compaction,
    Kind,
    Origin,
    Session,
    SideCall,
    Turn,
    Usage,
)

_TIME = datetime(2025, 3, 14, 12, 0, 0, 250_000, tzinfo=UTC)

COMPLETE = Session(
    id="every/field",
    blocks=(
        Block("b0", Kind.USER, "Grüße\x00\u2028😀", "user", 1, "ana", _TIME, source="line 1"),
        Block(
            "b1",
            Kind.MEDIA,
            "[image 8×6]",
            "user",
            1,
            data="data:image/png;base64,AA",
            pixels=(8, 6),
            image_detail="auto",
        ),
        Block("b2", Kind.REASONING, "", "assistant", 2, tokens=0),
        Block("b3", Kind.TOOL_CALL, "{}", "assistant", 2, tool="search", call_id="c"),
        Block("b4", Kind.TOOL_RESULT, "found", "tool", 3, tool="search", call_id="c", call=3),
        Block(
            "b5", Kind.TOOL_RESULT, "-", "tool", 3, tool="search", call_id="c", call=3, rewrites=4
        ),
    ),
    turns=(
        Turn(1, ((0, 2),), ((2, 4),)),
        Turn(
            number=2,
            prompt=((0, 1), (3, 5)),
            continues=1,
            origin=Origin.RECORDED,
            time=_TIME,
            model="gpt-5",
            usage=Usage(
                *(900, 500, 300, 3600, 80, 64, 100, "flex", "azure", 2, "tools_changed", 30, 10),
                passes=(SideCall("advisor", Usage(70), "gpt-5-pro"),),
            ),
            clearings=(Clearing(Kind.TOOL_RESULT, "the provider cleared it"),),
            id="response-2",
            agent="scout",
            compaction=Compaction("auto", 150_000, "the provider"),
            replaced=((1, 2),),
            unsent=((2, 3),),
            incomplete=True,
        ),
        Turn(3, ((3, 4), (5, 6), (0, 1)), compaction=Compaction()),
    ),
    title="All of it",
    user_id="ana",
    tags=("vip", "reward=1"),
    parent="its-parent",
    model="gpt-4o",
    window=128_000,
    format="openai-chat",
    source="original.json",
    notes=("A note.",),
    side_calls=(SideCall("rewound", Usage(50), "gpt-5", _TIME),),
)
