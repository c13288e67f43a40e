"""The one tool loop, with native tool calls or a text form of them. Start with `loop.py`."""
