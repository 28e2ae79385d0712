"""Admissions: a college publishes a threshold, and applicants pay to reach it."""

from abm_fair.models.admissions.model import Admissions
from abm_fair.models.admissions.settings import AdmissionsSettings

__all__ = ["Admissions", "AdmissionsSettings"]
