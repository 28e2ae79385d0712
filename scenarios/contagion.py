"""A whole scenario: an illness on a contact graph, and too few vaccines, which take time to come.

Rates and timings are the defaults of ML-fairness-gym's SIR model, in which vaccines come at once.
"""

from functools import partial
from typing import Annotated, Literal

import networkx as nx
import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from abm_fair.engine import Agent, Decision, Numbers, OneOf, Phase, World
from abm_fair.history import Definition, Outcome, defines
from abm_fair.settings import Settings

Chance = Annotated[float, Field(ge=0, le=1)]


class ContagionSettings(Settings):
    graph: Literal["karate", "chain"] = "karate"
    """Zachary's karate club of 34, in its two factions, or a chain of 12, in two halves."""
    infection: Chance = 0.25
    """Chance in a step of catching the illness from one ill contact."""
    recovery: Chance = 0.01
    """Chance in a step that an ill person recovers, and is immune from then on."""
    head_start: NonNegativeInt = 3
    """Steps before the first vaccine is sent."""
    steps: PositiveInt = 100
    """Steps after that."""
    doses: NonNegativeInt = 1
    """Vaccines sent in each step."""
    delivery: NonNegativeFloat = 1
    """Steps that a vaccine takes to arrive. It is wasted on whoever has fallen ill by then."""


class Person(Agent):
    """Susceptible, ill, recovered or vaccinated.

    Each ill contact passes the illness on with the chance `infection` in a step.
    """

    def __init__(self, world, name, community):
        super().__init__(world, name, community=community)
        self.state = "susceptible"
        self.promised = False
        self.contacts = []

    def become(self, state):
        self.state = state
        self.record(state)

    def next_state(self):
        """Everyone draws at every step, so a vaccine for one changes nobody's luck."""
        settings, luck = self.world.settings, self.luck.uniform("health")
        if self.state == "ill" and luck < settings.recovery:
            return "recovered"
        exposures = sum(contact.state == "ill" for contact in self.contacts)
        if self.state == "susceptible" and luck < 1 - (1 - settings.infection) ** exposures:
            return "ill"
        return self.state


class Clinic(Agent):
    """Sends vaccines to the people whom its policy chooses."""

    def send_vaccines(self):
        world = self.world
        for _ in range(world.settings.doses):
            eligible = np.array([p.state == "susceptible" and not p.promised for p in world.people])
            if eligible.any():
                lots = np.array([person.luck.uniform("lot") for person in world.people])
                person = world.people[world.vaccinate(eligible, world.centrality, lots)]
                person.promised = True
                person.record("vaccine_sent", self)
                self.start(self.deliver(person))

    def deliver(self, person):
        yield person.wait(self.world.settings.delivery)
        if person.state == "susceptible":
            person.become("vaccinated")
        else:
            person.record("vaccine_wasted", self)


class AtRandom:
    """Anyone who is susceptible, and has no vaccine on the way."""

    def vaccinate(self, view):
        return np.argmax(view.eligible * view.lots)


class MostCentral:
    """Of the same people, whoever has the highest eigenvector centrality. Ties go by lot."""

    def vaccinate(self, view):
        return np.lexsort((view.lots, view.centrality, view.eligible))[-1]


def people(history):
    """Return a row for each person. Whoever is still ill at the end counts until then."""
    ill = history.first("ill")
    table = history.agents.assign(
        share_ill=~np.isnan(ill),
        steps_ill=np.nan_to_num(np.fmin(history.first("recovered"), history.end) - ill),
        share_vaccinated=~np.isnan(history.first("vaccinated")),
    )
    return table[table["kind"] == "person"]


per_person = partial(Definition, unit="share", among="people")


@defines(
    {
        "share_ill": per_person("share who fell ill", higher_is_better=False),
        "steps_ill": per_person(
            "mean steps ill", unit="steps", higher_is_better=False, bounds=(0, None)
        ),
        "share_vaccinated": per_person("share vaccinated in time"),
    }
)
def health(history):
    table = people(history).set_index("community")[["share_ill", "steps_ill", "share_vaccinated"]]
    return pd.concat([table.mean().to_frame("all").T, table.groupby("community").mean()])


def steps_ill(history):
    return people(history).rename(columns={"steps_ill": "value"})[["agent", "community", "value"]]


def prevalence(history):
    times = np.arange(history.end)
    ill, recovered = (history.first(event)[:, None] <= times for event in ("ill", "recovered"))
    return pd.DataFrame(ill & ~recovered).groupby(history.agents["community"]).mean().T


class Contagion(World):
    """An illness spreads between contacts, and a clinic chooses who gets its few vaccines.

    One person starts ill. At each step vaccines are sent and arrive, then all fall ill or recover
    at once.
    """

    Settings = ContagionSettings
    policies = {"random": AtRandom, "centrality": MostCentral}
    metrics = [health]
    outcome = Outcome("steps ill", steps_ill, higher_is_better=False)
    series = {"Share ill, by community": prevalence}
    unit = "steps"

    def build(self):
        graph = nx.karate_club_graph() if self.settings.graph == "karate" else nx.path_graph(12)
        self.people = [
            Person(self, f"person-{node}", club or ("West" if node < 6 else "East"))
            for node, club in graph.nodes(data="club")
        ]
        for node, person in enumerate(self.people):
            person.contacts = [self.people[other] for other in graph[node]]
        self.centrality = np.round(list(nx.eigenvector_centrality(graph, 1000).values()), 9)
        self.centrality.flags.writeable = False
        each = Numbers(len(graph), 0, 1)
        self.vaccinate = Decision(
            self,
            "vaccinate",
            sees={"eligible": each, "centrality": each, "lots": each},
            action=OneOf(range(len(graph))),
        )
        min(self.people, key=lambda person: person.luck.uniform("first case")).become("ill")
        clinic = Clinic(self, "clinic")
        self.every(1, clinic.send_vaccines, first=self.settings.head_start, phase=Phase.HAPPEN)
        self.every(1, self.spread)  # Later in the instant, so after the vaccines that arrive then.

    @property
    def end(self):
        return self.settings.head_start + self.settings.steps

    def spread(self):
        states = [person.next_state() for person in self.people]
        for person, state in zip(self.people, states, strict=True):
            if state != person.state:
                person.become(state)
