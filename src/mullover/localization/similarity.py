"""Ordering texts by nearness in meaning: by embeddings where they can be had, else by keywords."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from threading import Lock
from typing import Any

from platformdirs import user_cache_path

from mullover.core.text import headline
from mullover.localization.lexical import words

MODEL = "Xenova/all-MiniLM-L6-v2"
_MOST_EMBEDDED = 1000  # beyond that, keywords choose which ones are worth the time
_CHARACTERS = 600
_lock = Lock()


def nearest(query: str, texts: Sequence[str]) -> tuple[list[int], str]:
    """Return the texts' indices, nearest first, and a notice if keywords had to stand in."""
    order = _by_keywords(query, texts)
    with _lock:
        if isinstance(embedder := _embedder(), str):
            return order, f"Keywords stand in for embeddings. {embedder}"
    shortlist = order[:_MOST_EMBEDDED]
    wanted, *vectors = embedder.embed([query, *(texts[i][:_CHARACTERS] for i in shortlist)], 16)
    closeness = {index: float(wanted @ v) for index, v in zip(shortlist, vectors, strict=True)}
    return sorted(shortlist, key=lambda index: -closeness[index]) + order[_MOST_EMBEDDED:], ""


def _by_keywords(query: str, texts: Sequence[str]) -> list[int]:
    """Order by shared words. Rare ones count for more, and so do short texts."""
    wanted, owned = words(query), [words(text) for text in texts]
    holders = Counter(word for own in owned for word in own & wanted)

    def score(index: int) -> float:
        rarities = (math.log(1 + len(texts) / holders[w]) for w in sorted(owned[index] & wanted))
        return sum(rarities) / math.log(10 + len(owned[index]))

    return sorted(range(len(texts)), key=score, reverse=True)


@cache
def _embedder() -> Any:
    """Return the embedding model, or else why it cannot be had."""
    try:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType
    except ImportError:
        return "To have them: pip install 'mullover[embeddings]'"
    try:
        TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), 384)
        return TextEmbedding(MODEL, cache_dir=str(user_cache_path("mullover") / "embeddings"))
    except Exception as error:  # The hub, the disk and ONNX each raise their own.
        return f"{MODEL} could not be loaded: {headline(str(error))}"
