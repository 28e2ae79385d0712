"""A lender who knows only how its own loans have turned out."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import ImportString, PositiveInt
from scipy.special import expit

from abm_fair.engine import Decision
from abm_fair.errors import InputError
from abm_fair.models.lending.settings import Chance

_GROWTH = 1.1


class Learner:
    """Lend where a classifier, fitted to the outcomes that have arrived, expects a profit.

    `classifier` is an object or a class with ``fit`` and ``predict_proba``, by default a logistic
    regression. Its features are the score and, with `use_group`, a 0 or 1 for each group. Everyone
    is approved until `min_outcomes` have arrived, some of each kind, and after that with the
    chance `epsilon`. It is fitted anew whenever the outcomes have grown by a tenth.
    """

    def __init__(
        self,
        classifier: ImportString[Any] | Literal["logistic"] = "logistic",
        *,
        min_outcomes: PositiveInt = 100,
        epsilon: Chance = 0.0,
        use_group: bool = False,
    ) -> None:
        classifier = _Logistic if classifier == "logistic" else classifier
        if not (hasattr(classifier, "fit") and hasattr(classifier, "predict_proba")):
            raise InputError(
                f"Policy learner: {classifier!r} has no fit and predict_proba. "
                "Name a classifier, such as sklearn.tree.DecisionTreeClassifier."
            )
        self._classifier = classifier() if isinstance(classifier, type) else classifier
        self._min_outcomes = min_outcomes
        self._epsilon = epsilon
        self._use_group = use_group

    def prepare(self, decision: Decision) -> None:
        """Start afresh, with nothing learnt."""
        fields: Any = decision.sees
        self._groups = list(fields["group"].options)
        self._due: float = self._min_outcomes
        self._chances: dict[tuple[float, int], float] | None = None

    def approve(self, application: Any) -> bool:
        """Answer one application, after fitting anew if that is due."""
        if len(application.outcomes) >= self._due:
            self._fit(application.outcomes)
        if self._chances is None or application.luck < self._epsilon:
            return True
        case = application.score, self._groups.index(application.group) if self._use_group else 0
        if case not in self._chances:
            features = self._features([case[0]], [case[1]])
            self._chances[case] = float(self._classifier.predict_proba(features)[0][1])
        return self._chances[case] > application.break_even

    def _fit(self, outcomes: Any) -> None:
        self._due = len(outcomes) * _GROWTH
        repaid = outcomes["repaid"].astype(int)
        if 0 < repaid.sum() < len(repaid):
            self._classifier.fit(self._features(outcomes["score"], outcomes["group"]), repaid)
            self._chances = {}

    def _features(self, scores: Any, groups: Any) -> Any:
        indicators = [np.eye(len(self._groups))[groups]] if self._use_group else []
        return np.column_stack([scores, *indicators])


class _Logistic:
    """Logistic regression by Newton's method, with a unit ridge on standardised features."""

    def fit(self, features: Any, labels: Any) -> Self:
        spread = features.std(axis=0)
        self._centre, self._scale = features.mean(axis=0), np.where(spread > 1e-9, spread, 1)
        design = self._design(features)
        self._slopes = np.zeros(design.shape[1])
        for _ in range(50):
            chances = expit(design @ self._slopes)
            curvature = (design.T * (chances * (1 - chances))) @ design + np.eye(design.shape[1])
            step = np.linalg.solve(curvature, design.T @ (labels - chances) - self._slopes)
            self._slopes += step
            if abs(step).max() < 1e-6:
                break
        return self

    def predict_proba(self, features: Any) -> Any:
        chances = expit(self._design(features) @ self._slopes)
        return np.column_stack([1 - chances, chances])

    def _design(self, features: Any) -> Any:
        return np.column_stack([np.ones(len(features)), (features - self._centre) / self._scale])
