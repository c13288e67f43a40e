"""How strong each argument is, given all the others: the quadratic energy model (Potyka, 2018)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

_DAMPING = 0.25
_MOST_ROUNDS = 2000
_SETTLED = 1e-7

Edge = tuple[str, str]
"""From an argument to its target."""


@dataclass(frozen=True)
class ArgumentGraph:
    base: Mapping[str, float]
    attacks: frozenset[Edge] = frozenset()
    supports: frozenset[Edge] = frozenset()

    def strengths(self) -> dict[str, float]:
        """Iterate to a fixed point, with damping and a cap, since rivals attack each other."""
        signed = sorted([*((e, -1) for e in self.attacks), *((e, 1) for e in self.supports)])
        strength = dict(self.base)
        for _ in range(_MOST_ROUNDS):
            energy = dict.fromkeys(self.base, 0.0)
            for (source, target), sign in signed:
                energy[target] += sign * strength[source]
            steps = {
                name: w + (1 - w) * _h(energy[name]) - w * _h(-energy[name]) - strength[name]
                for name, w in self.base.items()
            }
            strength = {name: strength[name] + _DAMPING * step for name, step in steps.items()}
            if max(map(abs, steps.values()), default=0) < _SETTLED:
                break
        return strength

    def ranking(self, positions: list[str]) -> list[str]:
        """Sort the positions, strongest first. A tie goes to the earlier."""
        strength = self.strengths()
        return sorted(positions, key=lambda position: -round(strength[position], 5))

    def pivots(self, positions: list[str]) -> list[str]:
        """Return the arguments without any one of which another position would win."""
        winner = self.ranking(positions)[0]
        arguments = (name for name in self.base if name not in positions)
        return [name for name in arguments if self._without(name).ranking(positions)[0] != winner]

    def behind(self, target: str) -> list[str]:
        """Return its supporters, and theirs."""
        cluster = [target]
        for member in cluster:
            cluster += sorted(s for s, t in self.supports if t == member and s not in cluster)
        return cluster[1:]

    def _without(self, name: str) -> "ArgumentGraph":
        attacks, supports = (
            frozenset(edge for edge in edges if name not in edge)
            for edges in (self.attacks, self.supports)
        )
        return replace(self, attacks=attacks, supports=supports)


def _h(energy: float) -> float:
    return max(energy, 0) ** 2 / (1 + max(energy, 0) ** 2)
