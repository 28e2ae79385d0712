"""From a written rule to checked decisions, and a log that can be verified."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from abm_fair.compliance.fields.evidence import classify_field as classify_field
    from abm_fair.compliance.fields.mapping import map_fields as map_fields
    from abm_fair.compliance.ledger.checkpoints import TamperingError as TamperingError
    from abm_fair.compliance.ledger.log import Ledger as Ledger
    from abm_fair.compliance.reading.drafts import read_rules as read_rules
    from abm_fair.compliance.watching.monitor import Monitor as Monitor
    from abm_fair.compliance.watching.monitor import ViolationError as ViolationError
    from abm_fair.compliance.watching.monitor import ViolationWarning as ViolationWarning

_HOMES = {
    "read_rules": "reading.drafts",
    "classify_field": "fields.evidence",
    "map_fields": "fields.mapping",
    **dict.fromkeys(["Monitor", "ViolationError", "ViolationWarning"], "watching.monitor"),
    "Ledger": "ledger.log",
    "TamperingError": "ledger.checkpoints",
}

__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    """Import on first use, so that a simulation does not wait for cue patterns and cryptography."""
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
