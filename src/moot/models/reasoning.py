"""Which models think before they answer, and so need a higher token cap."""

import re

# Matched against the last part of the name, so `openrouter/openai/o3` counts too.
_FAMILIES = re.compile(
    r"""
    ^o[1-9]\b
    | ^gpt-(?:[5-9]|oss)(?!.*-chat)
    | ^gemini-(?:2\.5|[3-9]|pro-latest|flash-latest)
    | ^claude-[a-z]+-[5-9]
    | ^deepseek-v(?:[4-9])
    | ^grok-(?:3-mini|[4-9])(?!.*non-reasoning)
    | ^qwen3(?!.*(?:instruct|coder))
    | ^(?:qwq|magistral|smollm3|glm-(?:4\.[5-9]|[5-9])|minimax-m)
    | \br1\b | (?<!non-)(?:reason|think)
    """,
    re.VERBOSE,
)


def is_reasoning_model(name: str) -> bool:
    """A guess from a name such as `openai/o3`; an Azure deployment's name may not tell."""
    return bool(_FAMILIES.search(name.rpartition("/")[2].lower()))
