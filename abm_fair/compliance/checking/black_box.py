"""A user's model, reduced to one question: does this row get the favourable outcome?"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from abm_fair.errors import InputError, unknown
from abm_fair.logs.spelling import label_key

Marks = NDArray[np.bool_]

_YES = ("true", "1", "yes", "y", "approved", "approve", "accepted", "accept", "selected", "hired")
_NO = ("0", "no", "n", "declined", "denied", "rejected")


def holding(values: pd.Series, labels: Collection[Any]) -> Marks:
    """Tell which values are among some labels, in any letter case, with True the same as 1."""
    keys = {_key(label) for label in labels}
    codes, distinct = pd.factorize(values)
    return np.array([_key(each) in keys for each in distinct] + [False])[codes]


def _key(label: Any) -> str:
    key = label_key(str(label))
    return {"true": "1", "false": "0"}.get(key, key)


@dataclass(frozen=True)
class Favour:
    """Which answers are good for the person: some labels, or one side of a cutoff."""

    labels: Sequence[Any] = ()
    cutoff: float = 0.0
    high: bool = True

    @classmethod
    def of(cls, answers: pd.Series, favourable: Sequence[Any], cutoff: float | None) -> Self:
        """Take fractions, or more than two numbers, as scores, cut at their median unless told."""
        side = [str(each).lower() for each in favourable]
        scores = answers.dtype.kind in "iuf" and (
            cutoff is not None
            or answers.nunique() > 2
            or (answers % 1).any()
            or side in (["high"], ["low"])
        )
        if scores and side in ([], ["high"], ["low"]):
            if cutoff is None:  # A median that is also the highest score would split nothing.
                cutoff = float(np.fmin(answers.median(), answers[answers < answers.max()].max()))
            return cls((), cutoff, side != ["low"])
        if cutoff is not None:
            raise InputError("A cutoff needs answers that are numbers, and favourable high or low.")
        given = answers.dropna().unique()
        for label in favourable:
            if len(given) > 1 and not holding(answers, [label]).any():
                raise unknown("favourable answer", label, given)
        labels = favourable or list(answers[holding(answers, _YES)].unique())
        if not labels and not holding(answers, _NO).all():
            raise InputError(
                f"Say which answers are favourable. They include: {', '.join(map(str, given[:8]))}."
            )
        return cls(labels or [1])

    def __call__(self, answers: pd.Series) -> Marks:
        if self.labels:
            return holding(answers, self.labels)
        return (answers > self.cutoff if self.high else answers <= self.cutoff).to_numpy(bool)

    def __str__(self) -> str:
        if self.labels:
            return f"an answer of {' or '.join(map(str, self.labels))}"
        return f"a score {'above' if self.high else 'of at most'} {self.cutoff:.6g}"


@dataclass(frozen=True)
class BlackBox:
    ask: Callable[[pd.DataFrame], Any]
    inputs: list[str]
    declared: bool
    """False if the model is only assumed to read its inputs."""
    labels: Mapping[str, Any]
    """What the user's table calls each column, which need not be text."""

    @classmethod
    def of(
        cls, model: Any, offered: Sequence[str], inputs: Sequence[str], labels: Mapping[str, Any]
    ) -> Self:
        """Take the declared inputs, or those that scikit-learn noted, or else all on offer."""
        ask = getattr(model, "predict", model)
        if not callable(ask):
            raise InputError("The model must be a function of a DataFrame, or have `predict`.")
        names = list(inputs or getattr(model, "feature_names_in_", ()))
        return cls(ask, [str(name) for name in names] or list(offered), bool(names), labels)

    def answers(self, data: pd.DataFrame) -> pd.Series:
        try:
            answers = np.asarray(self.ask(data[self.inputs].rename(columns=self.labels)))
        except Exception as error:
            raise InputError(
                f"The model failed with {type(error).__name__}: {error}. It is given a DataFrame "
                f"of {', '.join(self.inputs[:20])}. Name its inputs if they are fewer, and wrap a "
                "function of one row as `lambda table: table.apply(function, axis=1)`."
            ) from error
        if answers.shape not in [(len(data),), (len(data), 1)]:
            raise InputError(
                f"The model gave answers of shape {answers.shape} for {len(data):,} rows. It must "
                "give one for each row; of probabilities, pick one column."
            )
        return pd.Series(answers.ravel()).infer_objects()
