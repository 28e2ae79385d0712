"""What becomes of cases: conservation, staff, policies and feedback."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from toys import one_stage, total

import abm_fair
from abm_fair.engine import Agent
from abm_fair.models.pipeline import Pipeline

POLICIES = ["oldest-first", "risk-first", "risk-ageing", "earliest-deadline", "shares", "random"]


def city(policy=None, scenario="pipeline", **settings):
    return abm_fair.run(scenario, policy, settings={"days": 60} | settings, seed=3)


def batch(district, category, *ages):
    return {"stage": "service", "district": district, "category": category, "ages": list(ages)}


def order_of_service(policy, *backlog, days=10):
    settings = one_stage(0, days, slots=1) | {
        "districts": {"N": {}, "S": {}},
        "categories": {"big": {"risk": 9, "target": 30}, "small": {"risk": 4, "target": 5}},
        "backlog": list(backlog),
    }
    history = abm_fair.run("pipeline", policy, settings=settings).history()
    served = history.happened("service")
    ages = -history.first("report")[served.agent.cat.codes]
    return served.assign(
        age=ages, **{c: history.attribute(c, served) for c in ("district", "category")}
    )


@examples(max_examples=15)
@given(
    policy=st.sampled_from(POLICIES),
    staff=st.integers(0, 4),
    slots=st.floats(0, 4),
    drop_after=st.sampled_from([None, 0, 3]),
    weekdays=st.sets(st.sampled_from(["Mon", "Wed", "Sat"])),
)
def test_nobody_vanishes_and_nobody_does_two_jobs(policy, staff, slots, drop_after, weekdays):
    settings = one_stage(5, 30, staff=staff, drop_after=drop_after, pass_on=0.6)
    settings["stages"]["repair"] = {"slots": slots, "weekdays": sorted(weekdays)}
    results = abm_fair.run("pipeline", policy, settings=settings)
    counts = results.metrics.query("group == 'all'").set_index("metric").value
    events = results.events
    assert counts[["done", "declined", "dropped", "open"]].sum() == (events.event == "report").sum()
    for ending in ("done", "declined", "dropped"):
        assert counts[ending] == (events.event == ending).sum()
    jobs = events[events.event.isin(["service_started", "service"])]
    busy = (
        jobs.event.map({"service_started": 1, "service": -1})
        .astype(int)
        .groupby(jobs.other)
        .cumsum()
    )
    assert jobs.other.notna().all()
    assert busy.isin([0, 1]).all()
    in_service = busy.groupby(jobs.other).last().sum()
    assert counts["open"] == counts["service_backlog"] + counts["repair_backlog"] + in_service


def test_open_cases_count_in_waits_and_a_growing_backlog_is_flagged():
    unserved = abm_fair.run("pipeline", settings=one_stage(5, 100, staff=0))
    reported = unserved.events.query("event == 'report'").time
    assert total(unserved, "service_wait").estimate == pytest.approx((100 - reported).mean())
    assert "no steady state" in total(unserved, "service_wait").note
    assert total(unserved, "resolved_in_30_days").estimate == 0
    steady = abm_fair.run("pipeline", settings=one_stage(4.5, 400, staff=5), reps=10)
    assert steady.metrics.note.isna().all()


def test_a_district_without_cases_says_why_it_has_no_wait():
    results = city(**{"districts.Midtown.incidents_per_day": 0})
    row = total(results, "inspection_wait", "Midtown")
    assert np.isnan(row.estimate)
    assert (row.n, row.note) == (0, "no case joined this queue")


def test_the_synthetic_city_has_the_published_proportions():
    results = abm_fair.run("pipeline", seed=1)
    inspected = total(results, "inspection_share").estimate
    assert "synthetic" in results.manifest["settings"]["label"]
    assert inspected == pytest.approx(2 / 3, abs=0.04)
    assert total(results, "completion_share").estimate / inspected == pytest.approx(0.47, abs=0.06)


@pytest.mark.parametrize(
    ("policy", "ages"),
    [
        ("oldest-first", [50, 20, 10, 1]),
        ("risk-first", [20, 1, 50, 10]),
        ("risk-ageing:per_day=0.15", [20, 50, 1, 10]),
        ("earliest-deadline", [50, 10, 20, 1]),
    ],
)
def test_order_of_a_starting_backlog(policy, ages):
    served = order_of_service(policy, batch("N", "big", 1, 20), batch("S", "small", 10, 50))
    assert list(served.age) == ages


def test_shares_go_to_districts_whatever_their_number_of_categories():
    lines = [("N", "big"), ("N", "small"), ("S", "small")]
    backlog = [batch(*line, 1) | {"each": 2000} for line in lines]
    served = order_of_service("shares:S=3,big=4", *backlog, days=2000)
    shares = served.groupby(["district", "category"]).size() / 2000
    assert list(shares) == pytest.approx([0.2, 0.05, 0.75], abs=0.03)


def test_a_starting_backlog_is_no_new_demand_and_can_wait_at_a_later_stage():
    waiting = {"stage": "completion", "district": "Harbour", "ages": [0, 9], "each": 50}
    plain, loaded = city(days=5), city(days=5, backlog=[waiting])
    for metric in ("cases", "inspection_backlog"):
        assert total(loaded, metric).estimate == total(plain, metric).estimate
    assert (
        total(loaded, "completion_backlog").estimate
        > 10 + total(plain, "completion_backlog").estimate
    )


def test_warm_up_leaves_out_cases_by_their_first_report():
    results = city(warm_up=20)
    reports = results.events.query("event == 'report'")
    assert total(results, "cases").estimate == (reports.time >= 20).sum() < len(reports)


def test_a_policy_knows_the_category_until_the_case_is_rated():
    seen = []
    results = city(lambda case: seen.append(case) or 0, days=20)
    views = pd.DataFrame(seen)
    assert set(views.query("stage == 'inspection' and category == 'hazard'").expected_risk) == {7.2}
    ordered = results.events.query("event == 'work_order'").agent
    ratings = results.events.query("event == 'inspection'").set_index("agent").risk
    assert list(views.query("stage == 'completion'").expected_risk) == list(ratings[ordered])


def test_duplicates_can_escalate_a_case():
    class SqueakyWheel:
        def priority(self, case):
            return case.reports

        escalation = priority

    def share_inspected_of_duplicated(policy):
        history = city(policy, days=100).history()
        return np.isfinite(history.first("inspection"))[history.first("duplicate") < 80].mean()

    assert share_inspected_of_duplicated(SqueakyWheel) > 0.99
    assert share_inspected_of_duplicated("oldest-first") < 0.97


def luck(results):
    """Return what should never depend on the policy."""
    history = results.history()
    table = history.agents.assign(
        arose=history.first("hidden_arose"),
        reported=history.first("report"),
        rating=history.first("inspection", value="risk"),
        took=(history.first("inspection") - history.first("inspection_started")).round(9),
    )
    return table[table.kind == "incident"].set_index("agent")


def test_luck_is_the_same_under_every_policy():
    first, *others = (luck(city(policy, travel_time=0)) for policy in POLICIES)
    for other in others:
        fixed = ["site", "category", "hidden_risk", "arose", "reported"]
        pd.testing.assert_frame_equal(first[fixed], other[fixed])
        both = first.rating.notna() & other.rating.notna()
        assert 100 < both.sum() < first.rating.count()
        assert first[both].rating.equals(other[both].rating)
        assert np.allclose(first[both].took, other[both].took)


def test_an_added_agent_type_changes_nobody_else():
    class Gossip(Agent):
        def chatter(self):
            while True:
                yield self.wait(self.luck.exponential("report delay"))
                self.record("gossiped", about=self.random.random())

    class Busier(Pipeline):
        def build(self):
            gossip = Gossip(self, "gossip-1")
            gossip.start(gossip.chatter())
            super().build()

    plain, busier = city().events, city(scenario=Busier).events
    others = busier[busier.agent != "gossip-1"].reset_index(drop=True)
    assert len(others) < len(busier)
    pd.testing.assert_frame_equal(others[plain.columns], plain)


def test_a_storm_adds_incidents_and_leaves_the_others_alone():
    storm = {"on": date(2025, 1, 11), "lasts": 2, "incidents": 900, "districts": ["Harbour"]}
    calm, stormy = luck(city()), luck(city(storms=[storm | {"category": "hazard"}]))
    extra = stormy.drop(calm.index)
    assert len(extra) == pytest.approx(900, abs=100)
    assert extra.arose.between(10, 12).all()
    assert set(zip(extra.district, extra.category, strict=True)) == {("Harbour", "hazard")}
    assert stormy.reported[calm.index].equals(calm.reported)


def test_reporting_follows_each_districts_settings():
    settings = one_stage(0, 3000, staff=0)
    quiet = {"incidents_per_day": 3, "report_share": 0.6, "report_delay": 4, "repeat_share": 0.5}
    history = abm_fair.run("pipeline", settings=settings | {"districts": {"q": quiet}}).history()
    delay = (history.first("report") - history.first("hidden_arose"))[
        history.agents.kind == "incident"
    ]
    assert (np.isfinite(delay).mean(), np.nanmean(delay)) == pytest.approx((0.6, 4), rel=0.05)
    assert len(history.happened("duplicate")) / np.isfinite(delay).sum() == pytest.approx(1, 0.07)


def test_incidents_follow_weekday_and_month():
    factors = {"by_weekday": [2, 0, 0, 0, 0, 0, 1], "by_month": [1, 0] + [3] * 10}
    history = abm_fair.run("pipeline", settings=one_stage(200, 90, staff=0) | factors).history()
    dates = history.dates(history.happened("report").time)
    counts = dates.groupby([dates.dt.month, dates.dt.day_of_week]).size().to_dict()
    assert counts == pytest.approx({(1, 0): 1600, (1, 6): 800, (3, 0): 6000, (3, 6): 3000}, 0.1)


def test_work_keeps_to_hours_holidays_and_changes():
    stage = {"holidays": [date(2025, 1, 2)], "changes": [{"on": 20, "to": {"Harbour": 0}}]}
    history = city(**{f"stages.inspection.{key}": value for key, value in stage.items()}).history()
    started = history.happened("inspection_started")
    dates = history.dates(started.time)
    assert (dates.dt.day_of_week < 5).all()
    assert dates.dt.hour.between(8, 15).all()
    assert date(2025, 1, 2) not in set(dates.dt.date)
    last = started.time.groupby(history.attribute("district", started)).max()
    assert last["Harbour"] < 20 < last["Midtown"]
    assert started.other.str.split("-").str[1].eq(history.attribute("district", started)).all()


def test_travel_takes_the_shortest_road():
    roads = [(1, 2, 1), (2, 3, 2), (1, 3, 10)]
    settings = one_stage(0.2, 400, duration=0) | {
        "districts.city.sites": 3,
        "roads": [
            {"between": [f"site-city-{a}", f"site-city-{b}"], "takes": d} for a, b, d in roads
        ],
    }
    history = abm_fair.run("pipeline", settings=settings).history()
    ends = history.happened("service")
    position = history.attribute("site", ends).str[-1].map({"1": 0, "2": 1, "3": 3})
    took = ends.time - history.first("service_started")[ends.agent.cat.codes]
    assert np.allclose(took, np.abs(np.diff(position, prepend=0)))


def test_slow_service_discourages_reports_and_prompt_service_does_not():
    def cases(staff, **feedback):
        settings = one_stage(5, 200, staff=staff, duration="1 minute") | feedback
        return total(abm_fair.run("pipeline", settings=settings), "cases").estimate

    assert cases(0, patience=2) < 0.6 * cases(0)
    assert cases(9, patience=2) > 0.99 * cases(9)


def test_untreated_hazards_worsen():
    stage = {"staff": 0, "duration": 0, "rates_risk": True, "changes": [{"on": 20, "to": 1}]}
    settings = one_stage(3, 21, **stage) | {"worsening": 0.5}
    history = abm_fair.run("pipeline", settings=settings).history()
    waited = history.first("service") - history.first("hidden_arose")
    expected = np.minimum(np.floor(5 + 0.5 * waited + 0.5), 12)
    np.testing.assert_array_equal(history.first("service", value="risk"), expected)


def test_stages_with_slots_at_the_same_hour_go_in_their_order():
    settings = one_stage(3, 10, slots=20)
    settings["stages"]["repair"] = {"slots": 20}
    metrics = abm_fair.run("pipeline", settings=settings, reps=8).metrics
    assert (metrics.query("metric == 'repair_wait'").value == 0).all()


def test_staff_hours_are_the_offered_load():
    series = abm_fair.run("pipeline", settings=one_stage(4, 1400, staff=9, duration=0.5)).series()
    means = series.groupby("series").value.mean()
    assert means["Staff hours on jobs per day, over the past week"] == pytest.approx(48, rel=0.06)
    assert means["Cases served per day, over the past week"] == pytest.approx(4, rel=0.04)
