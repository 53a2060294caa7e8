"""Holds a reply to a grammar or a JSON Schema, a token at a time."""

import re
from functools import lru_cache
from typing import Any

import numpy as np
from llguidance import LLMatcher
from llguidance.gbnf_to_lark import gbnf_to_lark
from numpy.typing import NDArray

from moot.common.text import brief
from moot.models.embedded.int8.architecture import Unsupported
from moot.models.embedded.int8.vocabulary import Vocabulary
from moot.models.model import CallFailed, Request

_JSON_OPTIONS: Any = {
    # One line with the usual spaces. Free to choose, a small model can write white space for ever.
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
    # As in llama.cpp, a keyword that no grammar can enforce is left to whoever reads the reply.
    "lenient": True,
    "coerce_one_of": True,
}


class Constraint:
    def __init__(self, vocabulary: Vocabulary, request: Request) -> None:
        if request.grammar:
            grammar = _from_gbnf(request.grammar)
        else:
            grammar = LLMatcher.grammar_from_json_schema(request.schema or {}, _JSON_OPTIONS)
        self._matcher = LLMatcher(vocabulary.for_grammars, grammar, log_level=0)
        if self._matcher.is_error():
            raise Unsupported(f"its grammar fails ({brief(self._matcher.get_error())})")

    @property
    def is_complete(self) -> bool:
        """Whether nothing more may be written."""
        return self._matcher.is_stopped()

    def allowed(self) -> NDArray[np.bool_]:
        """For each token, whether it may come next."""
        mask = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8) > 0
        if self._matcher.is_error():
            cause = brief(self._matcher.get_error())
            raise CallFailed(f"The reply could not be held to its grammar ({cause})")
        return mask

    def accept(self, tokens: list[int]) -> None:
        self._matcher.consume_tokens(tokens)

    def forced(self) -> tuple[list[int], bool]:
        """The tokens that must come next, and whether they complete the reply."""
        tokens = self._matcher.compute_ff_tokens()
        if not tokens:
            return [], self.is_complete and not self._matcher.is_error()
        ahead = self._matcher.deep_copy()
        return tokens, ahead.consume_tokens(tokens) and ahead.is_stopped()


@lru_cache(maxsize=64)
def _from_gbnf(grammar: str) -> str:
    # One rule down, the grammar becomes a single pattern. At the top, each of its strings would
    # be matched greedily, so that "a" "bc" | "ab" could never give "abc".
    nested = "root ::= whole-reply\n" + re.sub(r"\Aroot\b", "whole-reply", grammar)
    try:
        return gbnf_to_lark(nested)
    # The converter raises plain exceptions.
    except Exception as error:
        raise Unsupported(f"its grammar fails ({brief(str(error))})") from None
