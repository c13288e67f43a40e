"""Choosing the technique.

Code chooses where the signs are plain. Otherwise a strong model does, in the call that answers an
easy problem (`triage.py`), and word lists do for a small one (`by_words.py`).
"""

from mullover.techniques.auto.effort import Effort

__all__ = ["Effort"]
