"""An audit in a few plain sentences, the most important first."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from abm_fair.auditing.burden import RISK_MIX, TOTAL
from abm_fair.auditing.regression import CANNOT_TELL, DIFFERS, NO_CLEAR_GAP, TOO_FEW, UNDEFINED
from abm_fair.auditing.withholding import WITHHELD
from abm_fair.logs.account import SET_ASIDE, USED
from abm_fair.reporting.audit.view import POINTS, View, amount, said
from abm_fair.reporting.wording import count, percent, sentence, with_interval

_MOST_STEPS = 2
_TRUSTED = ["risk", "predicted_risk", "controls", "none"]
"""Of the adjustments of one test, findings speak of the first that has an estimate."""
_TEST = ["stage", "measure", "term"]


def scope(view: View) -> str:
    """Say which cases the audit is of, up to when, in what days, and what became of the rows."""
    about, rows = view.about, view["rows"]
    used, aside = (int(rows["rows"][rows["fate"] == fate].sum()) for fate in (USED, SET_ASIDE))
    read = count(used + aside, "case" if about["simulated"] else "row")
    days_off = f" (not {about['days_off']})" if about["days_off"] else ""
    text = (
        f"Cases that began from {about['first']} to {about['last']}, as of {about['end']}. "
        f"Days are {about['unit']}{days_off}. "
    )
    if about["withhold"]:
        return (
            f"{text}Of about {read} read, {f'about {used:,}' if aside else 'nearly all'} are used."
        )
    return f"{text}Of {read} read, {f'{used:,}' if aside else 'all'} are used."


def findings(view: View) -> list[str]:
    gloss = f" Risk-days are days waited, up to {view.about['horizon']:g}, times risk."
    whole = [text + gloss * view.rated for text in end_to_end(view)]
    return [*_waits(view), _verdict(view), *whole, *_steps(view), *_explained(view)]


def _waits(view: View) -> Iterator[str]:
    """Set the best and the worst served group side by side, at the most telling number of days."""
    waits = view.of_drawn(view["waits"][view["waits"]["stage"] == view.stages[-1]])
    waits = waits[waits["n"] >= min(30, waits["n"].max() / 10)].sort_values("estimate")
    days = waits["measure"].str.extract("within_(.*)", expand=False).astype(float)
    spans = waits.groupby(days)["estimate"].agg(np.ptp)
    if spans.max() >= 0.01:
        soonest = spans.index[spans >= 0.99 * spans.max()][0]
        worst, *_, best = waits[days == soonest].itertuples()
        yield (
            f"Within {view.lasting(soonest)}, {with_interval(best, percent)} of cases "
            f"{view.within(best.group)} reached {view.goal}, against "
            f"{with_interval(worst, percent)} {view.within(worst.group, again=True)}."
        )
    elif (means := waits[waits["measure"] == "restricted_mean"])["estimate"].round(6).nunique() > 1:
        best, *_, worst = means.itertuples()
        yield (
            f"In their first {view.horizon}, cases {view.within(best.group)} waited on average "
            f"{amount(best, view.days)} for {view.goal}, against {amount(worst)} "
            f"{view.within(worst.group, again=True)}."
        )


def _verdict(view: View) -> str:
    verdicts = view["parity"]["verdict"]
    tests = count((~verdicts.isin([UNDEFINED, WITHHELD])).sum(), "test")
    differ, same, unsure = ((verdicts == v).sum() for v in (DIFFERS, NO_CLEAR_GAP, CANNOT_TELL))
    if differ:
        return f"Service differs by more than luck: the gap is clear in {differ} of {tests}."
    if unsure >= same:
        return "This log cannot tell whether service differs by more than luck."
    return f"Service does not clearly differ by more than luck, in any of {tests}."


def end_to_end(view: View) -> Iterator[str]:
    """Word the largest end-to-end gap of those that are surest, and say where it opens."""
    parts = view.gaps("end_to_end").dropna(subset="estimate")
    totals = parts[(parts["part"] == TOTAL) & (parts["note"] != TOO_FEW)]
    merits = {"clear": totals["verdict"] == DIFFERS, "judged": totals["p"].notna()}
    ranked = totals.assign(**merits, size=totals["estimate"].abs()).sort_values([*merits, "size"])
    for total in ranked.tail(1).itertuples():
        unit, factor = (view.burden, 1.0) if view.rated else _scale(view, total)
        gap = _either(total, f"more {unit}", f"fewer {unit}", factor)
        if view.grouping.by_number:
            text = f"End to end, {view.more} goes with a wait of {gap} for {view.goal}."
        else:
            group, baseline = view.within(total.term), view.within(view.grouping.baseline)
            text = f"End to end, a case {group} waits {gap} for {view.goal} than one {baseline}."
        own = parts[(parts["term"] == total.term) & (parts["part"] != TOTAL)]
        remark = _where(own, total.estimate) if total.verdict == DIFFERS else _doubt(view, total)
        yield text + remark


def _where(parts: pd.DataFrame, total: float) -> str:
    """Name the largest part of a gap, and one that hides a quarter as much or more."""
    if len(parts) < 2:
        return ""
    shares = (parts.set_index("part")["estimate"] / total).rename(
        lambda part: "the risk of the cases" if part == RISK_MIX else f"the {said(part)} stage"
    )
    hidden = f", and {shares.idxmin()} narrows it" if shares.min() <= -0.25 else ""
    return f" That gap comes chiefly from {shares.idxmax()}{hidden}."


def _doubt(view: View, total: Any) -> str:
    if total.verdict != CANNOT_TELL:
        return f" That may be luck{', among so many tests' if total.p < 0.05 else ''}."
    if abs(total.estimate) > 3 * total.se_area * view.grouping.step:
        return " That holds across areas, but the log is too short to rule out luck."
    return " The log is too short to rule out luck."


def _trusted(view: View) -> pd.DataFrame:
    """Return each step's tests under their most trusted adjustment, the surest first."""
    gaps = view.steps.sort_values("adjustment", key=lambda names: names.map(_TRUSTED.index))
    return gaps.drop_duplicates(_TEST).sort_values(["p", *_TEST])


def _steps(view: View) -> Iterator[str]:
    """Word the widest clear gap of each of the steps whose gaps are surest."""
    clear = _trusted(view).query("verdict == @DIFFERS")
    for _, gaps in list(clear.groupby(["stage", "measure"], sort=False))[:_MOST_STEPS]:
        row = max(gaps.itertuples(), key=lambda row: abs(row.estimate))
        held = "" if row.adjustment == "none" else f"{view.holding(row.adjustment)}, "
        yield sentence(f"{held}{_gap(view, row)}.")


def _explained(view: View) -> Iterator[str]:
    """Word the surest plain gap that more than halves, and is no longer clear, once adjusted."""
    plain = view.steps.query("adjustment == 'none' and verdict == @DIFFERS").set_index(_TEST)
    held = _trusted(view).query("verdict == @NO_CLEAR_GAP").set_index(_TEST).reindex(plain.index)
    explained = plain["p"][held["estimate"].abs() < plain["estimate"].abs() / 2]
    for test in explained.nsmallest(1).index:
        (before,), after = plain.loc[[test]].reset_index().itertuples(), held.loc[test]
        left = amount(after, factor=_scale(view, before)[1] * (1 if before.estimate > 0 else -1))
        yield sentence(
            f"{_gap(view, before)}, but {view.holding(after.adjustment)} that gap is only {left}."
        )


def _gap(view: View, row: Any) -> str:
    unit, factor = _scale(view, row)
    above, below = ("more often", "less often") if row.measure == "share" else ("later", "sooner")
    gap = f"{said(row.stage)} {_either(row, f'{unit} {above}', f'{unit} {below}', factor)}"
    if view.grouping.by_number:
        text = f"{view.more} goes with {gap}"
    else:
        group, baseline = view.within(row.term), view.within(view.grouping.baseline)
        text = f"cases {group} reach {gap} than those {baseline}"
    return text if row.since == view.stages[0] else f"{text}, after {said(row.since)}"


def _scale(view: View, row: Any) -> tuple[str, float]:
    """Return the unit in which a gap is a handy number, and how many of it make the row's unit."""
    if row.unit == POINTS:
        return row.unit, 1
    units = [(view.days, 1), ("hours", 24)]
    return next((each for each in units if abs(row.estimate) * each[1] >= 0.1), ("minutes", 1440))


def _either(row: Any, above: str, below: str, factor: float = 1) -> str:
    """Write a gap's size and its direction in words, then its interval in that direction."""
    return amount(row, above, factor) if row.estimate >= 0 else amount(row, below, -factor)
