"""The main job: from a symptom to a verified patch. Start with `workflow.py`."""
