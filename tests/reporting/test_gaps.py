"""A report shows a gap together with who moved to close it."""

import re

import pytest
from scipy import stats

import abm_fair
from abm_fair.reporting.wording import number

SHORT = {"steps": 300}


def nobody(application):
    return False


def the_worst(application):
    return application.score <= 1


@pytest.fixture(scope="module")
def levelled():
    groups = {name: {"share": 1, "scores": [0, 1, 0]} for name in "abcd"}
    groups["a"]["share"] = 3
    settings = SHORT | {"groups": groups, "repay_probability": [0, 0.1, 0.11]}
    return abm_fair.compare("lending", [nobody, the_worst], settings=settings, reps=4)


def test_a_comparison_says_when_every_group_loses(levelled):
    assert "Every group is worse off on average." in levelled.page().findings
    reverse = abm_fair.compare("lending", [the_worst, nobody], settings=SHORT, reps=2)
    assert not any("worse off" in finding for finding in reverse.page().findings)


def test_the_gap_has_a_paired_interval(levelled):
    loans = levelled.metrics.query("metric == 'loans' and policy == 'the_worst'").groupby("rep")
    gaps = loans.value.max() - loans.value.min()
    low, high = map(number, stats.ttest_1samp(gaps, 0).confidence_interval())
    table = levelled.page().sections[1].parts[2].data.set_index("metric")
    mean = number(gaps.mean())
    assert list(table.loc["loans"]) == ["0", mean, f"{mean} ({low} to {high})", "loans"]


def test_of_many_groups_the_findings_name_those_that_change_least_and_most(levelled):
    changes = levelled.differences().query("metric == 'loans'").set_index("group").estimate
    [said] = [text for text in levelled.page().findings if text.startswith("Loans granted")]
    assert re.findall(r"for (\w),", said) == [changes.idxmin(), changes.idxmax()]


def test_a_sweep_draws_each_group_as_well_as_their_gap():
    swept = abm_fair.sweep("lending", {"steps": [200, 20]}, reps=2, histories=False)
    gap, groups = swept.page().charts[:2]
    assert [axes.get_title("left") for axes in gap.figure().axes] == [
        "Gap: highest group less lowest"
    ]
    loans = swept.summary().query("metric == 'loans' and group == '2'")
    assert list(groups.data.query("group == 'group 2'").estimate) == list(loans.estimate)
