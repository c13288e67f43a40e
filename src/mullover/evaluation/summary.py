"""An evaluation's statistics, computed in one pass over its trials."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations, groupby
from typing import Literal, Self

from mullover.core.budget import ModelUsage
from mullover.core.frozen import Frozen
from mullover.core.result import Failure, StopReason
from mullover.evaluation.arms import ArmLabel
from mullover.evaluation.outcome import TrialResult
from mullover.evaluation.statistics import paired, wilson
from mullover.evaluation.store import Store, Trial

TrialStatus = Literal["right", "wrong", "unanswered", "failed", "unfinished"]
_MAX_MESSAGES = 200  # distinct ones, so that memory does not grow with the trials


class Rate(Frozen):
    right: int
    n: int
    accuracy: float | None
    interval: tuple[float, float]

    @classmethod
    def of(cls, counts: Counter[bool], **more: object) -> Self:
        right, n = counts[True], counts.total()
        rate = {"right": right, "n": n, "accuracy": right / n if n else None}
        return cls.model_validate(rate | {"interval": wilson(right, n)} | more)


class ArmSummary(Rate, ArmLabel):
    """One arm's statistics. Its accuracy is over every finished trial, failed ones included."""

    wrong: int
    unanswered: int
    failed: int
    unfinished: int
    undecided: int
    """The wrong answers that code could not judge, and that no grader was asked about."""
    by_grader: Rate
    """The trials that a model graded. They are part of the arm's accuracy."""
    usage: ModelUsage
    seconds: float
    by_task: dict[str, Rate]
    by_action: dict[str, Rate]
    by_think_completeness: dict[str, Rate]

    @property
    def tokens_each(self) -> float:
        return (self.usage.input_tokens + self.usage.output_tokens) / max(self.n, 1)


class Difference(Frozen):
    """A paired comparison of two arms, on the problems that both have finished."""

    arm: str
    against: str
    n: int
    gained: int
    lost: int
    difference: float
    interval: tuple[float, float]


class EvaluationSummary(Frozen):
    format: Literal[1] = 1
    name: str
    problems: int
    stop_reason: StopReason
    error: Failure | None = None
    usage: ModelUsage
    """All that was paid: for unfinished trials too, and for calls and work that were lost."""
    grader: str | None
    grader_usage: ModelUsage
    """The part of `usage` that went on grading. It is no part of any arm's."""
    arms: tuple[ArmSummary, ...]
    differences: tuple[Difference, ...]
    failures: dict[str, int]
    warnings: dict[str, int]


def status(trial: Trial) -> TrialStatus:
    if not trial.outcome or (trial.needs_grade and not trial.grade):
        return "unfinished"
    if trial.error:
        return "failed"
    return "right" if trial.right else "wrong" if trial.outcome.given else "unanswered"


def graded_by(trial: Trial) -> Literal["code", "model"] | None:
    """Return who decided that it is right or wrong, or None if nobody did."""
    if status(trial) not in ("right", "wrong"):
        return None
    return "model" if trial.grade else None if trial.by_code is None else "code"


def summarise(
    store: Store, ended: StopReason | None, error: Failure | None = None
) -> EvaluationSummary:
    store.grade()
    labels = store.labels()
    tallies = [_Tally() for _ in labels]
    pairs = {pair: Counter[tuple[bool, bool]]() for pair in combinations(range(len(labels)), 2)}
    failures, warnings = Counter[str](), Counter[str]()
    for _, of_one_problem in groupby(store.trials(), lambda trial: trial.place):
        finished = {}
        for trial in of_one_problem:
            tallies[trial.arm].add(trial)
            if (outcome := trial.outcome) and status(trial) != "unfinished":
                finished[trial.arm] = trial.right
                if trial.error:
                    _count_messages(failures, trial.error.message)
                _count_messages(warnings, *outcome.warnings)
        for first, second in combinations(finished, 2):
            pairs[first, second][finished[second], finished[first]] += 1
    arms = tuple(map(_Tally.figures, tallies, labels))
    return EvaluationSummary(
        name=store.name,
        problems=store.size,
        stop_reason=ended or ("cancelled" if any(arm.unfinished for arm in arms) else "finished"),
        error=error,
        usage=store.spent()[0],
        grader=store.grader,
        grader_usage=store.spent_on_grading(),
        arms=arms,
        differences=tuple(_difference(labels[b], labels[a], t) for (a, b), t in pairs.items()),
        failures=dict(failures.most_common()),
        warnings=dict(warnings.most_common()),
    )


def _count_messages(messages: Counter[str], *texts: str) -> None:
    for text in texts:
        messages[text if text in messages or len(messages) < _MAX_MESSAGES else "Others."] += 1


def _difference(arm: ArmLabel, against: ArmLabel, table: Counter[tuple[bool, bool]]) -> Difference:
    gained, lost = table[True, False], table[False, True]
    difference, low, high = paired(gained, lost, table[True, True], table[False, False])
    return Difference(
        arm=arm.name,
        against=against.name,
        n=table.total(),
        gained=gained,
        lost=lost,
        difference=difference,
        interval=(low, high),
    )


class _Tally:
    def __init__(self) -> None:
        self._statuses, self._rights = Counter[TrialStatus](), Counter[bool]()
        self._by_grader, self._undecided = Counter[bool](), 0
        self._usage, self._seconds = ModelUsage(), 0.0
        self._groups: defaultdict[tuple[str, str], Counter[bool]] = defaultdict(Counter)

    def add(self, trial: Trial) -> None:
        self._statuses[state := status(trial)] += 1
        if (outcome := trial.outcome) and state != "unfinished":
            self._by_grader[trial.right] += graded_by(trial) == "model"
            self._undecided += state == "wrong" and not graded_by(trial)
            self._rights[trial.right] += 1
            self._usage += outcome.usage
            self._seconds += outcome.seconds
            for group in _groups_of(outcome):
                self._groups[group][trial.right] += 1

    def figures(self, label: ArmLabel) -> ArmSummary:
        splits: dict[str, dict[str, Rate]] = {
            split: {} for split in ("by_task", "by_action", "by_think_completeness")
        }
        for (split, name), rights in sorted(self._groups.items()):
            splits[split][name] = Rate.of(rights)
        counts = {s: self._statuses[s] for s in ("wrong", "unanswered", "failed", "unfinished")}
        spent = {"usage": self._usage, "seconds": round(self._seconds, 3)}
        graded = {"undecided": self._undecided, "by_grader": Rate.of(self._by_grader)}
        return ArmSummary.of(self._rights, **dict(label), **counts, **graded, **spent, **splits)


def _groups_of(outcome: TrialResult) -> Iterator[tuple[str, str]]:
    yield "by_task", outcome.task or "none"
    yield from (("by_action", action) for action in outcome.actions or ["none"])
    share = outcome.completeness
    yield "by_think_completeness", "none" if share is None else f"{round(share * 4) / 4:.2f}"
