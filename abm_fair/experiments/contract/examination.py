"""The whole contract, tested under each of several policies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from abm_fair.engine import HiddenTruthError
from abm_fair.experiments.contract import conservation, luck, secrecy
from abm_fair.experiments.contract.witness import watched
from abm_fair.experiments.replication import Task
from abm_fair.history import History


@dataclass
class Clause:
    """One promise of the contract, and how a scenario fared."""

    promise: str
    faults: list[str] = field(default_factory=list)
    """Each says what was seen and how to mend it."""
    limit: str | None = None
    """What could not be tested, and why."""
    tested: bool = False

    @property
    def status(self) -> str:
        return "FAILED" if self.faults else "passed" if self.tested else "not tested"

    def test(self, faults: Iterable[str]) -> None:
        """Keep the faults under the first policy that shows any; others mostly repeat them."""
        self.tested = True
        self.faults = self.faults or list(faults)


def examine(tasks: Sequence[Task]) -> dict[str, Clause]:
    """Run replication 0 of each task, several times, and return the clauses by name."""
    clauses = {
        "seed": Clause("One seed gives one history"),
        "luck": Clause("Luck is independent of policy"),
        "conservation": Clause("Nobody vanishes"),
        "secrecy": Clause("No undeclared hidden truth is read"),
        "shapes": Clause("Views have their declared shapes"),
    }
    ran: list[tuple[Task, History, luck.Births]] = []
    for task in tasks:
        try:
            with watched(task) as witness:
                history = witness.world.history()
                replace(task, outcomes=True).read(history)  # Fail here, not after a long run.
                clauses["conservation"].test(conservation.vanished(witness, history))
                clauses["secrecy"].test(secrecy.leaks(witness, task.policy.label))
                clauses["shapes"].test(secrecy.misfits(witness))
                ran.append((task, history, luck.births(witness)))
        except HiddenTruthError as error:
            clauses["secrecy"].test([f"Under {task.policy.label}: {error}"])
    if not ran:
        for name in clauses.keys() - {"secrecy"}:
            clauses[name].limit = "No policy ran to the end."
        return clauses
    if not tasks[0].world.endings:
        clauses["conservation"].limit = "With the world's `endings` named, this test is stricter."
    _test_luck(ran, clauses["seed"], clauses["luck"])
    return clauses


def _test_luck(ran: list[tuple[Task, History, luck.Births]], seed: Clause, fair: Clause) -> None:
    tasks, histories, births = map(list, zip(*ran, strict=True))
    for task, history in zip(tasks, histories, strict=True):
        seed.test(luck.unrepeatable(task, history))
    if seed.faults:
        fair.limit = "That needs one seed to give one history."
        return
    seed.test(luck.unrepeatable_elsewhere(tasks, histories))
    fair.test(luck.shared_stream(tasks[0], histories[0]))
    for task, born in zip(tasks[1:], births[1:], strict=True):
        labels = tasks[0].policy.label, task.policy.label
        fair.test(luck.changed_identity(labels, births[0], born))
    if len(tasks) == 1:
        fair.limit = "With a second policy, it is also tested that names keep to the same people."
