"""A trained agent as a policy, which meets the world as it did in training."""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

from abm_fair.engine import Decision
from abm_fair.learning.encoding import Encoding, Role

Act = Callable[[dict[str, Any]], Any]
"""Takes an observation and returns an action."""


@dataclass
class Trained:
    name: str
    act: Act
    role: Role
    layout: dict[str, Any]
    others: Any
    """The policy for the remaining decisions."""
    identity: str = field(default_factory=lambda: uuid4().hex)
    """Weights cannot be fingerprinted, so this keeps one agent from resuming another's folder."""

    def __post_init__(self) -> None:
        self.__name__ = self.name

    def policy_for(self, decision: Decision) -> Any:
        if not self.role.covers(decision):
            return self.others
        encoding = Encoding(decision, self.role)
        encoding.require(self.layout, f"{self.name} was trained with")

        def answer(view: Any) -> Any:
            return encoding.answer(self.act(encoding.observation(view)))

        return SimpleNamespace(is_oracle=self.role.oracle, **{decision.name: answer})
