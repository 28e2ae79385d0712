import numpy as np
import pandas as pd
import pytest
from toys import one_stage, total

import abm_fair
from abm_fair.experiments.references import find
from abm_fair.models.pipeline import Pipeline

DAYS = {"days": 60}


@pytest.fixture(scope="module")
def appeals(root):
    return root / "scenarios/appeals.toml"


@pytest.fixture(scope="module")
def results(appeals):
    return abm_fair.run(appeals, settings=DAYS, seed=1)


def test_appeals_come_at_the_stated_odds_so_richer_areas_appeal_more(results):
    history = results.history(0)
    cases = history.agents.assign(appealed=history.first("appealed") >= 0)
    cases = cases[history.first("declined") >= 0]
    odds = 0.25 * (cases["income"] / 70_000) ** 2
    chance, rich = odds / (1 + odds), cases["income"] > 70_000
    for half in (rich, ~rich):
        spread = np.sqrt((chance * (1 - chance))[half].sum())
        assert abs(cases["appealed"][half].sum() - chance[half].sum()) < 3 * spread
    assert cases["appealed"][rich].mean() > cases["appealed"][~rich].mean()


def test_a_reopened_case_counts_once_by_its_last_ending(results):
    history = results.history(0)
    last = history.happened("report", "reopened", "done", "declined", "dropped")
    last = last.groupby("agent", observed=True).last()
    reopened = history.happened("reopened")["agent"]
    assert (last.loc[reopened, "event"] == "done").sum() > 5
    endings = last["event"].astype("str").replace(["report", "reopened"], "open")
    for ending in ("done", "declined", "open"):
        assert total(results, ending).estimate == (endings == ending).sum()
    until = last["time"].where(endings.isin(["done", "declined"]), history.end)
    days = until.mean() - history.happened("report")["time"].mean()
    assert total(results, "days_unresolved").estimate == pytest.approx(days)


def test_a_case_that_is_declined_twice_waits_until_the_second_time(appeals):
    stage = {"staff": 9, "duration": 1, "variation": 0, "pass_on": 0}
    settings = one_stage(0.2, 30) | {"stages": {"first": stage, "second": stage}}
    settings |= {"appeal_odds": 1e9, "hearing": 0, "upheld_from": 0}
    results = abm_fair.run(appeals, settings=settings)
    history = results.history(0)
    waits = (history.first("done") - history.first("report"))[history.first("report") < 28]
    assert waits == pytest.approx([2] * max(1, len(waits)))

    class OnceOnly(find(f"{appeals.with_suffix('.py')}:Appeals")):
        def reopen(self, case, by):
            if self.now < case.reported + 1.5:
                super().reopen(case, by)

    results = abm_fair.run(OnceOnly, settings=settings)
    expected = np.minimum(2, 30 - results.history(0).happened("report")["time"]).mean()
    assert total(results, "days_unresolved").estimate == pytest.approx(expected)
    assert total(results, "done").estimate == 0


def test_a_replication_without_an_event_counts_as_none(appeals):
    settings = one_stage(1, 10, pass_on=0) | {"appeal_odds": 0.1}
    results = abm_fair.run(appeals, settings=settings, reps=8)
    counts = [len(history.happened("appealed")) for _, history in results.histories()]
    assert min(counts) == 0 < max(counts)
    assert total(results, "cases_appealed")[["estimate", "n"]].tolist() == [np.mean(counts), 8]


def test_the_officer_changes_nobody_elses_luck(results):
    plain = abm_fair.run("pipeline", "risk-first", settings=DAYS, seed=1).history(0)
    ours, theirs = (
        each.happened("inspection").astype("str")[["time", "agent", "risk"]].to_numpy().tolist()
        for each in (results.history(0), plain)
    )
    assert ours == theirs


def test_only_a_declined_case_can_be_reopened():
    class Hasty(Pipeline):
        def receive(self, case):
            self.reopen(case, case.site)

    with pytest.raises(Exception, match="no stage's staff have declined it"):
        abm_fair.run(Hasty, settings={"days": 10})


def test_its_events_reach_the_trace_the_metrics_the_report_and_the_audit(results, cli, tmp_path):
    history = results.history(0)
    results.save(tmp_path / "run", report=False)
    traced = cli("trace", tmp_path / "run", history.happened("reopened")["agent"].iloc[0]).out
    assert "appealed" in traced
    assert "appeals-officer-1" in traced
    assert total(results, "cases_appealed").estimate == len(history.happened("appealed"))
    assert "cases_appealed" in results.page().headline[0].data["metric"].tolist()
    assert cli("audit", tmp_path / "run", "--out", tmp_path / "audit", "--no-report").status == 0
    funnel = pd.read_csv(tmp_path / "audit/funnel.csv").query("group == 'all'").set_index("event")
    assert funnel["cases"]["reopened"] == len(history.happened("reopened"))


def test_a_case_that_an_extension_withdraws_and_closes_leaves_the_backlog():
    class SelfHelp(Pipeline):
        def build(self):
            super().build()
            self.every(10, self.clear, first=10)

        def clear(self):
            for case in self.waiting("service"):
                self.withdraw(case)
                case.close("done")

    results = abm_fair.run(SelfHelp, settings=one_stage(2, 25, staff=0))
    reported = results.history(0).happened("report")["time"]
    waits = np.minimum(np.ceil(reported / 10) * 10, 25) - reported
    assert total(results, "service_backlog").estimate == (reported > 20).sum() > 0
    assert total(results, "service_wait").estimate == pytest.approx(waits.mean())
