"""Testing a scenario against the contract."""

from collections.abc import Mapping
from textwrap import fill
from typing import Any

from abm_fair.experiments.contract.examination import Clause, examine
from abm_fair.experiments.plan import Plan
from abm_fair.experiments.policies import is_needed, options_of
from abm_fair.experiments.scenarios import Scenario, Source


class ContractCheck:
    """What `check` found. It is true if nothing failed, and prints as the command does."""

    def __init__(self, policies: list[str], clauses: dict[str, Clause]) -> None:
        self._policies, self._clauses = policies, clauses

    @property
    def faults(self) -> dict[str, list[str]]:
        """What failed and how to mend it, under seed, luck, conservation, secrecy or shapes."""
        return {name: clause.faults for name, clause in self._clauses.items() if clause.faults}

    def __bool__(self) -> bool:
        return not self.faults

    def __repr__(self) -> str:
        lines, margin = [f"Checked under {', '.join(self._policies)}."], " " * 12
        for clause in self._clauses.values():
            lines.append(f"{clause.status:12}{clause.promise}")
            for text in clause.faults or filter(None, [clause.limit]):
                lines.append(fill(text, 100, initial_indent=margin, subsequent_indent=margin))
        return "\n".join(lines)


def check(
    scenario: Source,
    policies: Any = (),
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> ContractCheck:
    """Test that a scenario keeps the contract, and explain each way in which it does not.

    `policies` is one or a list: by default the scenario's, and each other that needs no options.
    """
    found = Scenario.of(scenario).changed(settings or {})
    policies = policies if isinstance(policies, list | tuple) else [policies]
    plan = Plan.of(found, policies or _ready(found), (), kind="run", seed=seed)
    return ContractCheck([policy.label for policy in plan.policies], examine(plan.tasks))


def _ready(scenario: Scenario) -> list[str]:
    names = [scenario.policy] if scenario.policy else []
    for name, policy in scenario.world.policies.items():
        if not any(map(is_needed, options_of(policy).values())):
            names.append(name)
    return list(dict.fromkeys(names))
