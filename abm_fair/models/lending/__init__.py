"""Lending: a lasting pool of applicants, whose scores move as they repay or default."""

from abm_fair.models.lending.learner import Learner
from abm_fair.models.lending.model import Lending
from abm_fair.models.lending.settings import LendingSettings

__all__ = ["Learner", "Lending", "LendingSettings"]
