"""A run that is watched more closely than a history allows, at no cost to any other run."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from abm_fair.engine import Agent, Decision, Queue, World
from abm_fair.engine.observer import Observer
from abm_fair.experiments.replication import Task

MOST_QUESTIONS = 2000
"""So many views of each decision are kept, from the start of the run."""

Values = tuple[Any, ...]


class Witness(Observer):
    """An observer who also notes births, queues, processes and what policies are shown."""

    def __init__(self, world: World, on_question: Callable[[World], object] | None) -> None:
        super().__init__()
        self.world = world
        self.agents = _Births(self)
        self.born_at = 0.0
        self.born_with: dict[str, dict[str, Any]] = {}
        """By name, the attributes that each agent was created with."""
        self.queues: list[Queue[Any]] = []
        self.joined: dict[Agent, int] = {}
        """The number of events that there were when each agent last joined a queue."""
        self.left: dict[Agent, float] = {}
        """When each agent last left a queue."""
        self.processes: list[Any] = []
        self.questions: defaultdict[str, list[tuple[Values, Values]]] = defaultdict(list)
        """By decision, the values of its `sees` and of its `hides` each time that it was asked."""
        self._on_question = on_question

    def describe(self, row: int, attributes: Any) -> None:
        super().describe(row, attributes)
        if row == len(self.agents) - 1 and self.world.now == self.born_at:
            self.born_with.setdefault(self.agents[row].name, {}).update(attributes)

    def see(self, queue: Queue[Any], world: World, **options: Any) -> None:
        """Have a new queue keep its agents where their coming and going shows."""
        if world is self.world:
            queue._entries = _WaitingList(self)
            self.queues.append(queue)

    def hear(self, decision: Decision, seen: Values, hidden: Values = ()) -> None:
        if self.world.decisions.get(decision.name) is decision:
            if len(questions := self.questions[decision.name]) < MOST_QUESTIONS:
                questions.append((seen, hidden))
            if self._on_question:
                self._on_question(self.world)


@contextmanager
def watched(task: Task, on_question: Callable[[World], object] | None = None) -> Iterator[Witness]:
    """Run replication 0, and give its witness while the world is still open."""
    world = task.world.__new__(task.world)
    witness = Witness(world, on_question)

    def process(generator: Any) -> Any:
        witness.processes.append(generator)
        return type(world.clock).process(world.clock, generator)

    def build() -> None:
        world.observer = witness
        world.clock.process = process  # type: ignore[method-assign]
        task.world.build(world)

    world.build = build  # type: ignore[method-assign]
    with _followed(Queue, "__init__", witness.see), _followed(Decision, "ask", witness.hear):
        task.world.__init__(world, task.settings, task.policy.make(), seed=task.seed)
        with world:
            world.run()
            yield witness


@contextmanager
def _followed(cls: type, name: str, listener: Callable[..., None]) -> Iterator[None]:
    """For a while, repeat each call of a method to a listener. So the engine needs no hook."""
    method = getattr(cls, name)

    def heard(*given: Any, **named: Any) -> Any:
        result = method(*given, **named)
        listener(*given, **named)
        return result

    setattr(cls, name, heard)
    try:
        yield
    finally:
        setattr(cls, name, method)


class _Births(list[Agent]):
    def __init__(self, witness: Witness) -> None:
        self._witness = witness

    def append(self, agent: Agent) -> None:
        super().append(agent)
        self._witness.born_at = self._witness.world.now


class _WaitingList(dict[Agent, Any]):
    def __init__(self, witness: Witness) -> None:
        self._witness = witness

    def __setitem__(self, agent: Agent, entry: Any) -> None:
        super().__setitem__(agent, entry)
        self._witness.joined[agent] = self._witness.size[1]

    def __delitem__(self, agent: Agent) -> None:
        self.pop(agent)

    def pop(self, agent: Agent) -> Any:  # type: ignore[override]
        entry = super().pop(agent)
        self._witness.left[agent] = self._witness.world.now
        return entry
