"""The strategies. Each is listed here, and has a preset of its name."""

from ctxreplay.engine.strategy import Strategy
from ctxreplay.engine.trimmer import Trimmer
from ctxreplay.strategies.clear_tool_results import ClearToolResults
from ctxreplay.strategies.entities import Entities
from ctxreplay.strategies.keep_user import KeepUser
from ctxreplay.strategies.last_messages import LastMessages
from ctxreplay.strategies.last_turns import LastTurns
from ctxreplay.strategies.ledger import Ledger
from ctxreplay.strategies.lru import LeastRecentlyUsed
from ctxreplay.strategies.priority import Priority
from ctxreplay.strategies.prune_tool_output import PruneToolOutput
from ctxreplay.strategies.recall import Recall
from ctxreplay.strategies.relevance import Relevance
from ctxreplay.strategies.restate import Restate
from ctxreplay.strategies.select_tools import SelectTools
from ctxreplay.strategies.selective_retention import SelectiveRetention
from ctxreplay.strategies.sliding_window import SlidingWindow
from ctxreplay.strategies.summary import Summary
from ctxreplay.strategies.trimmers.langchain.editing import LangChainEditing
from ctxreplay.strategies.trimmers.langchain.summarization import LangChainSummarization
from ctxreplay.strategies.trimmers.langchain.trim import LangChainTrim
from ctxreplay.strategies.trimmers.message_window import MessageWindow
from ctxreplay.strategies.trimmers.products.anthropic_editing import AnthropicEditing
from ctxreplay.strategies.trimmers.products.claude_code import ClaudeCode
from ctxreplay.strategies.trimmers.products.codex import Codex
from ctxreplay.strategies.trimmers.products.openai_truncation import OpenAITruncation
from ctxreplay.strategies.trimmers.products.provider_compaction import (
    AnthropicCompaction,
    OpenAICompaction,
)
from ctxreplay.strategies.trimmers.result_mask import ResultMask
from ctxreplay.strategies.trimmers.rolling_summary import RollingSummary
from ctxreplay.strategies.working_set import WorkingSet

_ALL: tuple[type[Strategy], ...] = (
    SlidingWindow,
    KeepUser,
    WorkingSet,
    LastTurns,
    LastMessages,
    Priority,
    LeastRecentlyUsed,
    SelectiveRetention,
    Relevance,
    ClearToolResults,
    PruneToolOutput,
    SelectTools,
    Summary,
    Entities,
    Ledger,
    Recall,
    Restate,
    MessageWindow,
    ResultMask,
    RollingSummary,
    LangChainTrim,
    LangChainEditing,
    LangChainSummarization,
    AnthropicEditing,
    AnthropicCompaction,
    OpenAICompaction,
    OpenAITruncation,
    ClaudeCode,
    Codex,
)
STRATEGIES = {strategy.model_fields["kind"].default: strategy for strategy in _ALL}
TRIMMERS = [strategy for strategy in _ALL if issubclass(strategy, Trimmer)]
