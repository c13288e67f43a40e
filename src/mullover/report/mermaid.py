"""A run as a Mermaid flowchart."""

import re

from mullover.report import plain
from mullover.report.thought_tree import ThoughtTree

_MAX_THOUGHTS = 150
"""By default Mermaid refuses a chart of over 500 edges or 50,000 characters."""
_STANCES = {"supports": "|supported by|", "refutes": "|refuted by|", None: ""}
_STYLES = {
    "verified": "stroke:#1a7f37,stroke-width:4px",
    "doubted": "stroke:#9a6700,stroke-width:4px",
    "chosen": "stroke:#0969da,stroke-width:3px",
    "refuted": "stroke:#cf222e",
    "pruned": "stroke:#8c959f,stroke-dasharray:4",
}


def flowchart(tree: ThoughtTree) -> str:
    shown = tree.most_important(_MAX_THOUGHTS)
    thoughts = [thought for key, thought in tree.thoughts.items() if key in shown]
    names = {thought.id: f"t{number}" for number, thought in enumerate(thoughts)}
    nodes, edges = [], []
    for thought in thoughts:
        name, state = names[thought.id], tree.states[thought.id]
        parent = tree.parent_of[thought.id]
        facts = f"{thought.id} {thought.kind} {plain.score(thought.score)}"
        facts, style = (f"{facts} {state}", f":::{state}") if state in _STYLES else (facts, "")
        nodes.append(f'{name}["{_label(facts)}<br>{_label(plain.caption(thought))}"]{style}')
        if parent in names:
            arrow = "==>" if thought.id in tree.path else "-->"
            edges.append(f"{names[parent]} {arrow}{_STANCES[tree.stance(thought)]} {name}")
        edges += [
            f"{name} -.->|{link.relation}| {names[link.target]}"
            for link in thought.links
            if link.target in names and link.target != parent
        ]
    if hidden := len(tree.thoughts) - len(shown):
        nodes.append(f'more["{hidden:,} more are not shown"]')
    styles = [f"classDef {state} {style}" for state, style in _STYLES.items()]
    return "\n    ".join(["flowchart TD", *nodes, *edges, *styles])


def _label(text: str) -> str:
    """Shorten text, and replace Mermaid's special characters with entity codes."""
    return re.sub(r"[^\w .,?'-]|_", lambda sign: f"#{ord(sign[0])};", plain.one_line(text, 60))
