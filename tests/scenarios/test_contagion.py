import networkx as nx
import numpy as np
import pytest
from toys import total

import abm_fair


@pytest.fixture(scope="module")
def run(root):
    return lambda policy=None, reps=1, **settings: abm_fair.run(
        root / "scenarios/contagion.toml", policy, reps=reps, settings=settings, histories=reps == 1
    )


def test_a_sure_infection_moves_one_contact_in_each_step(run):
    ill = run(infection=1, recovery=0, doses=0, steps=5).history(0).happened("ill")
    nodes = [int(name.removeprefix("person-")) for name in ill["agent"]]
    distance = nx.shortest_path_length(nx.karate_club_graph(), nodes[0])
    assert ill["time"].tolist()[1:] == [distance[node] - 1 for node in nodes[1:]]
    assert len(ill) == 34


def test_the_first_step_infects_a_quarter_of_the_first_cases_contacts(run):
    results = run(reps=60, head_start=0, steps=1, doses=0)
    expected = (1 + 0.25 * 2 * 78 / 34) / 34
    assert total(results, "share_ill").ci_low < expected < total(results, "share_ill").ci_high


@pytest.mark.parametrize("delivery", [0, 2.5])
def test_vaccines_go_to_the_most_central_and_arrive_after_the_delivery_time(run, delivery):
    history = run("centrality", infection=0, delivery=delivery, steps=6).history(0)
    centrality = nx.eigenvector_centrality_numpy(nx.karate_club_graph())
    order = [f"person-{node}" for node in sorted(centrality, key=centrality.get, reverse=True)]
    order.remove(history.happened("ill")["agent"].item())
    vaccinated = history.happened("vaccinated")[:3]
    assert vaccinated["agent"].tolist() == order[:3]
    assert vaccinated["time"].tolist() == [3 + delivery, 4 + delivery, 5 + delivery]


def test_every_vaccine_is_used_or_wasted_and_the_vaccinated_stay_well(run):
    history = run("random", graph="chain", delivery=4, infection=0.5).history(0)
    sent, used, wasted, ill = (
        ~np.isnan(history.first(event))
        for event in ("vaccine_sent", "vaccinated", "vaccine_wasted", "ill")
    )
    assert used.any()
    assert wasted.any()
    assert (sent == used ^ wasted).all()
    assert not (used & ill).any()
