"""At which stage a case is rated. A log does not say, so its gaps must tell."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def rating_stage(reached: Sequence[NDArray[np.bool_]], rated: NDArray[np.bool_]) -> int:
    """Return the position of the last stage without which a case hardly ever has a rating."""
    for place in range(len(reached) - 1, 0, -1):
        short = ~reached[place]
        if short.any() and rated[~short].any() and rated[short].mean() <= 0.1 * rated.mean():
            return place
    return 0
