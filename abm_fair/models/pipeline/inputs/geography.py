"""Where the sites are, how rich they are, and how long it takes to get between them."""

from math import ceil, sqrt

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import ndtri

from abm_fair.errors import InputError, unknown
from abm_fair.models.pipeline.settings import PipelineSettings


def lay_out(settings: PipelineSettings) -> pd.DataFrame:
    """Return the sites, indexed by name, district after district on a square grid.

    Incomes are evenly spaced quantiles of a log-normal, so every replication has the same city.
    """
    rows = [
        (
            f"site-{name}-{number}",
            name,
            (district.income or np.nan)
            * np.exp(district.income_spread * ndtri((number - 0.5) / district.sites)),
        )
        for name, district in settings.districts.items()
        for number in range(1, district.sites + 1)
    ]
    sites = pd.DataFrame(rows, columns=["site", "district", "income"]).set_index("site")
    height = ceil(sqrt(len(sites)))
    x, y = np.divmod(np.arange(len(sites)), height)
    # Columns run up and down in turn, which keeps each district in one piece.
    return sites.assign(income=sites["income"].round(), x=x, y=np.where(x % 2, height - 1 - y, y))


class Roads:
    """Shortest travel times over a graph of sites, worked out for each origin when first needed."""

    def __init__(self, settings: PipelineSettings, sites: pd.DataFrame) -> None:
        self.graph = nx.Graph()
        self.graph.add_nodes_from(sites.index)
        self._from: dict[str, dict[str, float]] = {}
        for road in settings.roads:
            for site in road.between:
                if site not in self.graph:
                    raise unknown("site in roads:", site, self.graph)
            self.graph.add_edge(*road.between, weight=road.takes)
        if not settings.roads:
            at = dict(zip(zip(sites["x"], sites["y"], strict=True), sites.index, strict=True))
            for (x, y), site in at.items():
                for neighbour in filter(None, [at.get((x + 1, y)), at.get((x, y + 1))]):
                    self.graph.add_edge(site, neighbour, weight=settings.travel_time)
        if cut_off := set(self.graph) - nx.node_connected_component(self.graph, sites.index[0]):
            raise InputError(
                f"Setting 'roads': none leads from {sites.index[0]} to {min(cut_off)}."
            )

    def days(self, origin: str, destination: str) -> float:
        if origin not in self._from:
            self._from[origin] = nx.single_source_dijkstra_path_length(self.graph, origin)
        return self._from[origin][destination]
