"""The settings of all the techniques together. They are frozen into a run."""

from typing import Self

from pydantic import model_validator

from mullover.core.errors import suggest
from mullover.search.settings import TreeFlags
from mullover.techniques.base import Builtin, names_in
from mullover.techniques.cot import Cot
from mullover.techniques.debate import Debate
from mullover.techniques.delegate import Delegate
from mullover.techniques.direct import Direct
from mullover.techniques.pal import Pal
from mullover.techniques.react import React
from mullover.techniques.refine import Refine
from mullover.techniques.repair import Repair
from mullover.techniques.think import Think
from mullover.techniques.tree import Tree
from mullover.techniques.tree.options import TreeOptions
from mullover.techniques.vote import Vote


class Tuning(TreeFlags):
    repair: Repair = Repair()
    direct: Direct = Direct()
    cot: Cot = Cot()
    vote: Vote = Vote()
    tree: TreeOptions = TreeOptions()
    react: React = React()
    refine: Refine = Refine()
    pal: Pal = Pal()
    debate: Debate = Debate()
    think: Think = Think()
    delegate: Delegate = Delegate()

    @model_validator(mode="after")
    def _nesting_ends(self) -> Self:
        for name in NAMES:
            self.chain(name)
        return self

    def techniques(self) -> dict[str, Builtin]:
        flags = {name: getattr(self, name) for name in TreeFlags.model_fields}
        return {name: getattr(self, name) for name in NAMES} | {
            "tree": Tree(**flags, **dict(self.tree))
        }

    def chain(self, name: str, *outer: str) -> list[str]:
        """Return this technique, those nested in it, and so on."""
        if name == "repair":  # A small model's repair is a tree search.
            return [name, *self.chain("tree", name, *outer)]
        key = "expand" if name == "tree" else "of"
        if (nested := getattr(getattr(self, name), key, None)) is None:
            return [name]
        found, setting = [name], f"{name}.{key}"
        for inner in map(str, names_in(nested) if name == "vote" else [nested]):
            if inner not in NAMES:
                cure = suggest(inner, NAMES)
                raise ValueError(f"{setting}: There is no technique {inner!r}. {cure}")
            if inner in (name, *outer):
                raise ValueError(f"{setting}={inner} would nest without end. Name another one")
            found += self.chain(inner, name, *outer)
        return found


NAMES = tuple(name for name in Tuning.model_fields if name not in TreeFlags.model_fields)


def options() -> dict[str, str]:
    """Return each key of `-o`, with what it means and its default."""
    found = {}
    for name in NAMES:
        for key, field in type(getattr(Tuning(), name)).model_fields.items():
            shown = ",".join(field.default) if isinstance(field.default, tuple) else field.default
            default = "" if shown in (None, "") else f" Default {shown}."
            found[f"{name}.{key}"] = f"{field.description}{default}"
    return found
