"""What holds of an encoder both as torch fits it and as NumPy runs it. This imports neither."""

import math
from typing import Any

from bearingwatch_model.errors import ModelError

# A leaky rectifier cannot die, so no direction of change becomes invisible for good.
LEAK = 0.1
# A spread below this share of the embeddings' size is rounding noise.
COLLAPSED = 1e-4


def check_encoder(embeddings: Any) -> None:
    """Refuse an encoder that maps different inputs, here as (n, dimensions), to one point or to no number."""
    size = abs(embeddings).max().item()
    if not math.isfinite(size):
        raise ModelError("the model is not finite")
    if not embeddings.std(0).max() > COLLAPSED * max(size, 1e-2):
        raise ModelError("the model has collapsed: it gives every input the same score")
