"""Real projects with their own test suites, and one-line faults to plant in them.

project = prepare("click", work)
with plant(project, seed=1) as fault:
    ...  # project.check, run in project.root, now fails
"""

from .catalogue import NAMES, Project, prepare
from .faults import Fault, plant

__all__ = ["NAMES", "Fault", "Project", "plant", "prepare"]
