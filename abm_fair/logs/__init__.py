"""Outside files, as people save them, read into tables and histories."""

from abm_fair.logs.xes import write_xes

__all__ = ["write_xes"]
