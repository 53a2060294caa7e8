"""Which tokens each block of the attention cache holds, so that a shared start is computed once."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

BLOCK_TOKENS = 32
"""The only size that the runtime takes."""


@dataclass(eq=False)
class Block:
    """A node in a tree of token sequences. Only a full block has children."""

    index: int
    tokens: list[int] = field(default_factory=list)
    parent: "Block | None" = None
    children: list["Block"] = field(default_factory=list)
    users: int = 0


class PrefixCache:
    """A sequence is a path from a root, which has no tokens. Its user releases it when done."""

    def __init__(self, blocks: int, copy: Callable[[int, int], None]) -> None:
        self._copy = copy
        # A run that stops early fills only the lower layers, so each depth has a tree of its own.
        self._roots: dict[int, Block] = {}
        # The least recently used first, which puts a block after all its children.
        self._unused = OrderedDict.fromkeys(Block(index) for index in range(blocks))

    def known(self, tokens: Sequence[int], depth: int) -> int:
        """How many of the first tokens are in the cache."""
        return self._match(tokens, depth)[1]

    def acquire(self, tokens: Sequence[int], depth: int) -> tuple[list[Block], int]:
        """A path that holds as many of the first tokens as are known, and how many that is."""
        path, known = self._match(tokens, depth)
        partial = path.pop() if known % BLOCK_TOKENS else None
        for block in path:
            block.users += 1
            self._unused.pop(block, None)
        if partial:
            # The sequence goes its own way within this block, so it gets a copy.
            kept = partial.tokens[: known % BLOCK_TOKENS]
            self.reserve(path, known)
            self._copy(partial.index, path[-1].index)
            path[-1].tokens = kept
        return path, known

    def reserve(self, path: list[Block], length: int) -> None:
        """Lengthen a path until it has room for this many tokens."""
        while len(path) - 1 < blocks_for(length):
            block, _ = self._unused.popitem(last=False)
            if block.parent:
                block.parent.children.remove(block)
            block.tokens, block.parent, block.users = [], path[-1], 1
            path[-1].children.append(block)
            path.append(block)

    def record(self, path: list[Block], start: int, tokens: Sequence[int]) -> None:
        """Note that these tokens have been computed, from position `start` on."""
        for position, token in enumerate(tokens, start):
            path[1 + position // BLOCK_TOKENS].tokens.append(token)

    def release(self, path: list[Block]) -> None:
        for block in reversed(path[1:]):
            block.users -= 1
            if not block.users:
                self._unused[block] = None

    def _match(self, tokens: Sequence[int], depth: int) -> tuple[list[Block], int]:
        path, known = [self._roots.setdefault(depth, Block(-1))], 0
        while known % BLOCK_TOKENS == 0:
            wanted = tokens[known : known + BLOCK_TOKENS]
            shared = {child: shared_length(child.tokens, wanted) for child in path[-1].children}
            if not any(shared.values()):
                break
            path.append(max(shared, key=shared.__getitem__))
            known += shared[path[-1]]
        return path, known


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """The number of tokens with which both start."""
    differences = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def blocks_for(tokens: int) -> int:
    return -(-tokens // BLOCK_TOKENS)
