"""A policy and a metric of one's own for the pipeline, each a plain function."""

from abm_fair.history import Definition, defines


def poorest_first(case):
    """Highest priority goes first: known risk, less a point for each 20,000 of local income."""
    return case.expected_risk - case.income / 20_000


@defines(Definition("share done within 14 days", unit="share", among="cases followed that long"))
def done_in_two_weeks(history):
    reported = history.first("report")
    cases = history.agents.assign(in_time=history.first("done") <= reported + 14)
    cases = cases[(reported >= history.warm_up) & (reported + 14 <= history.end)]
    return {"all": cases["in_time"].mean(), **cases.groupby("district")["in_time"].mean()}
