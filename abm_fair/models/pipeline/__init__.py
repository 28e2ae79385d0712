"""A city service: incidents are reported, inspected and worked on by a limited staff."""

from abm_fair.models.pipeline.metrics import cases_with
from abm_fair.models.pipeline.model import Pipeline
from abm_fair.models.pipeline.settings import PipelineSettings

__all__ = ["Pipeline", "PipelineSettings", "cases_with"]
