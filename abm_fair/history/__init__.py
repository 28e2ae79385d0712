"""The one record that simulations and real logs both become."""

from abm_fair.history.metrics import Definition, Metric, Noted, Outcome, defines, undefined
from abm_fair.history.record import HIDDEN, History

__all__ = ["HIDDEN", "Definition", "History", "Metric", "Noted", "Outcome", "defines", "undefined"]
