"""Attention: too few inspectors for several sites, whose incidents respond to being watched."""

from abm_fair.models.attention.model import Attention
from abm_fair.models.attention.settings import AttentionSettings

__all__ = ["Attention", "AttentionSettings"]
