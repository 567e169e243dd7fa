"""Import options, and what a reader understood of a file without being told."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import reduce
from typing import Annotated, Any, Literal, TypedDict

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
)

from ctxreplay.model import InputError, explain
from ctxreplay.text.json_values import as_object, first, unpacked
from ctxreplay.wire.message import Part
from ctxreplay.wire.parts import read_tools

Column = Literal[
    "text", "speaker", "role", "conversation", "time", "date", "private", "reply", "user"
]
DateOrder = Literal["day-first", "month-first"]
_Names = Annotated[tuple[str, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]
_Tokens = Annotated[int, Field(gt=0, le=1_000_000_000)]


class Side(StrEnum):
    """Whose line it is in a transcript. The first four are also the names of import options."""

    CUSTOMER = "customer"
    AGENT = "agent"
    PRIVATE = "private"
    NOT_SPEAKER = "not_speaker"
    SYSTEM = "system"
    ACTION = "action"


BOTH_SIDES = frozenset({Side.CUSTOMER, Side.AGENT})
CHOSEN_SIDES = (Side.CUSTOMER, Side.AGENT, Side.PRIVATE, Side.NOT_SPEAKER)


def folded(name: str) -> str:
    """The same for every way of typing a name."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class ImportKeywords(TypedDict, total=False):
    """`ImportOptions`, as the keyword arguments of `read`."""

    customer: str | Sequence[str]
    agent: str | Sequence[str]
    private: str | Sequence[str]
    not_speaker: str | Sequence[str]
    columns: Mapping[Column, str]
    dates: DateOrder | None
    encoding: str | None
    end_user: str | None
    model: str | None
    window: int | None
    system: str | None
    tools: str | Sequence[Mapping[str, Any]] | None
    tool_tokens: int | None


class ImportOptions(BaseModel):
    """What the user settles about a file, and supplies where the log lacks it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    customer: _Names = ()
    agent: _Names = ()
    private: _Names = ()
    not_speaker: _Names = ()
    columns: dict[Column, str] = {}
    """The heading or number of each column; empty for none."""
    dates: DateOrder | None = None
    encoding: str | None = None
    end_user: str | None = None
    model: str | None = None
    window: _Tokens | None = None
    system: str | None = None
    tools: tuple[Part, ...] = ()
    tool_tokens: _Tokens | None = None

    @classmethod
    def of(cls, given: Mapping[str, object]) -> "ImportOptions":
        try:
            options = cls.model_validate(given)
        except ValidationError as error:
            raise InputError(f"Cannot use {explain(error)}.") from None
        if options.tools and options.tool_tokens:
            raise InputError("Give the tool definitions or their size, not both.")
        return options

    @property
    def sides(self) -> dict[str, Side]:
        """By folded name."""
        return {folded(n): side for side in CHOSEN_SIDES for n in getattr(self, side)}

    @field_validator("tools", mode="before")
    @classmethod
    def _as_definitions(cls, given: object) -> list[Part]:
        value = unpacked(list(given) if isinstance(given, tuple) else given) or []
        value = first(as_object(value), "tools", "functions") or value
        listed = value if isinstance(value, list) else [value]
        tools = read_tools(listed)
        if len(tools) < len(listed) or any(tool.tool == "unknown" for tool in tools):
            raise ValueError('they must be a JSON list of definitions, each with a "name"')
        return tools

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, name: str | None) -> str | None:
        try:
            b"text".decode(name or "ascii", errors="replace")
        except (LookupError, ValueError):
            raise ValueError(f"{name!r} is no known encoding, as windows-1250 is") from None
        return name


@dataclass
class Understood:
    """How a file was taken, for a screen that lets the user correct it."""

    speakers: list[dict[str, Side]] = field(default_factory=list)
    """For each session of a transcript."""
    customers: list[tuple[str, ...]] = field(default_factory=list)
    """Likewise, the names that the file gives its customers."""
    headings: list[str] = field(default_factory=list)
    first_rows: list[list[str]] = field(default_factory=list)
    columns: dict[Column, str] = field(default_factory=dict)
    doubts_columns: bool = False
    """A column was guessed from its cells, or an unused one may matter."""
    is_text_guessed: bool = False
    unclear_date: str | None = None
    """A date whose day and month the file does not tell apart."""
    guessed_encoding: str | None = None
    guesses: dict[int, str] = field(default_factory=dict)
    """For each session whose speakers' sides are a guess, the note that says so."""
    _hints: set[str] = field(default_factory=set)

    def hint(self, advice: str) -> str:
        """The ending of a message that names a command-line option."""
        self._hints.add(ending := f". Use {advice}")
        return ending

    def without_hints(self, message: str) -> str:
        """A message for a screen, whose controls stand in for the options."""
        return reduce(lambda text, ending: text.replace(ending, ""), self._hints, message)
