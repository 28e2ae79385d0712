"""An append-only log of checks, which a third party can verify."""
