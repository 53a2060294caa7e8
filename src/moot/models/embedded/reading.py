"""What a model knows about each of many prompts, short of writing a reply."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Reading:
    """Each array has a row for each prompt. A depth is a number of layers."""

    label_logprobs: NDArray[np.float32]
    """A column for each label: the log-probability that a reply held to the labels is that one."""
    last: dict[int, NDArray[np.float32]]
    """By depth, the hidden state of the token after which the reply would begin."""
    mean: dict[int, NDArray[np.float32]]
    """By depth, the mean hidden state from the start of the last message to that token."""
