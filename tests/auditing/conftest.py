from unittest.mock import patch

import pytest


@pytest.fixture(autouse=True, scope="module")
def small_samples():
    """Wording a thousand timelines would take longer than most of these audits."""
    with patch("abm_fair.reporting.audit.sample.MOST_PEOPLE", 20):
        yield


@pytest.fixture
def shown(monkeypatch):
    """The audits that commands would have printed."""
    audits = []
    monkeypatch.setattr("abm_fair.cli.terminal.show", lambda audit, *_: audits.append(audit))
    return audits
