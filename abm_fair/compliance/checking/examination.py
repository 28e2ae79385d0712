"""Putting a model and its decisions to each rule."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from abm_fair.compliance.checking import rates
from abm_fair.compliance.checking.black_box import BlackBox, Favour, Marks
from abm_fair.compliance.checking.probes import Estimate, Influence, flipped, share
from abm_fair.compliance.rules import TOLERANCE, Rule, Rulebook
from abm_fair.compliance.verdicts import NEEDS_TRUTH, Verdict, unchecked
from abm_fair.compliance.watching.monitor import alert

MOST_PROBED = 20_000
"""Probes take a seeded sample of this many rows. Rates use every row."""
_TOGETHER = "(all together)"
_ERRORS = ["wrongly_refused", "wrongly_favoured"]


@dataclass(eq=False)
class Examination:
    book: Rulebook
    data: pd.DataFrame
    attributes: Mapping[str, str]
    """What each identified field records."""
    favour: Favour
    favoured: Marks
    merits: pd.Series | None
    """Whether each row merited the favourable outcome, where that is known."""
    model: BlackBox | None

    def __post_init__(self) -> None:
        self._influences: dict[str, Influence | None] = {}
        self.verdicts = [
            *(v for rule in self.book.having("forbid_use") for v in self._use(rule)),
            *(v for rule in self.book.having("forbid_disparity") for v in self._disparity(rule)),
        ]

    @cached_property
    def rates(self) -> pd.DataFrame:
        """The rates of favour and of each error, by the groups of every field under a rule."""
        marks = {"favoured": pd.Series(self.favoured, dtype="boolean")}
        if self.merits is not None:
            marks["wrongly_refused"] = (~marks["favoured"]).where(self.merits.fillna(False))
            marks["wrongly_favoured"] = marks["favoured"].where(~self.merits.fillna(True))
        named = {a for r in self.book.rules if r.effect != "permit_use" for a in r.attributes}
        parts = []
        for field in (f for f, attribute in self.attributes.items() if attribute in named):
            groups = rates.groups_of(self.data[field]).rename("group")
            for measure, marked in marks.items():
                counts = marked.groupby(groups).agg(count="sum", n="count").astype(int)
                compared = rates.compare(counts.reset_index().astype({"group": "str"}))
                parts.append(
                    compared.assign(field=field, measure=measure, unknown=groups.isna().sum())
                )
        table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
        return table.reindex(columns=list(dict.fromkeys(["field", "measure", "group", *table])))

    @cached_property
    def proxies(self) -> pd.DataFrame:
        """How well each input tells two groups apart, and how much of their gap it carries."""
        rows = []
        for field, influence in self._influences.items():
            if influence:
                others = self._others(field)
                each = [(name, [name], influence.through(name)) for name in others]
                each.sort(key=lambda found: -found[2].estimate)
                for name, fields, carried in [(_TOGETHER, others, influence.total), *each]:
                    pair = influence.worse, influence.better
                    rows.append((field, *pair, name, *carried, *influence.strength(fields)[:3]))
        strength = ["strength", "strength_low", "strength_high"]
        return pd.DataFrame(
            rows, columns=["field", "worse", "better", "proxy", *Estimate._fields, *strength]
        )

    def _use(self, rule: Rule) -> Iterator[Verdict]:
        if not self.model:
            finding = "Not checked: decisions alone cannot show what was used. Give the model."
            yield Verdict(rule.id, "access", ", ".join(rule.attributes), "review", finding)
            return
        yield from unchecked(rule, "access", self.attributes.values())
        for attribute in rule.attributes:
            fields = [f for f in self._recording(attribute) if not self.book.frees(f)]
            read = [field for field in fields if field in self.model.inputs]
            for field in fields if self.model.declared else ():
                if field in read:
                    finding = f"It is among the model's inputs. {alert(field, attribute, rule)}"
                    yield Verdict(rule.id, "access", field, "violation", finding)
                else:
                    yield Verdict(
                        rule.id, "access", field, "pass", "It is not among the model's inputs."
                    )
            if read:
                yield self._flip(rule, read)
            if fields == self._recording(attribute):
                yield from (self._proxy(rule, field) for field in fields)

    def _flip(self, rule: Rule, fields: list[str]) -> Verdict:
        changed, unsteady = map(share, flipped(self._decide, self._sample, fields))
        names = ", ".join(fields)
        if not changed.estimate:
            finding = f"Changing only {names} changes none of {changed.n:,} decisions."
            return Verdict(rule.id, "flip", names, "pass", finding)
        finding = (
            f"Changing only {names} changes {changed.estimate:.1%} of {changed.n:,} decisions "
            f"({changed.ci_low:.1%} to {changed.ci_high:.1%})."
        )
        if unsteady.estimate:
            finding += f" The model draws lots: {unsteady.estimate:.1%} change by themselves."
        shown = not unsteady.estimate or changed.ci_low > unsteady.ci_high
        return Verdict(rule.id, "flip", names, "violation" if shown else "review", finding)

    def _proxy(self, rule: Rule, field: str) -> Verdict:
        if not (others := self._others(field)):
            return Verdict(
                rule.id, "proxies", field, "pass", "No other input could stand in for it."
            )
        if field not in self._influences:
            groups = rates.groups_of(self._sample[field])
            known = groups.notna()
            enough = (groups.value_counts() >= rates.FEWEST).sum() > 1
            self._influences[field] = (
                Influence(self._decide, self._sample[known], groups[known], others)
                if enough
                else None
            )
        if not (influence := self._influences[field]):
            finding = f"Not checked: {field} has no two groups of {rates.FEWEST} rows."
            return Verdict(rule.id, "proxies", field, "review", finding)
        total, tolerance = influence.total, TOLERANCE if rule.tolerance is None else rule.tolerance
        finding = (
            f"Fields that go with {field} cost group {influence.worse} "
            f"{100 * total.estimate:.1f} points of favourable decisions against group "
            f"{influence.better} ({100 * total.ci_low:.1f} to {100 * total.ci_high:.1f}; "
            f"{total.n:,} rows); {100 * tolerance:g} are tolerated."
        )
        if total.estimate <= tolerance:
            return Verdict(rule.id, "proxies", field, "pass", finding)
        if not influence.certain:
            return Verdict(
                rule.id, "proxies", field, "review", f"{finding} Chance could explain it."
            )
        most = max(others, key=lambda name: influence.through(name).estimate)
        return Verdict(rule.id, "proxies", field, "violation", f"{finding} {most} carries most.")

    def _disparity(self, rule: Rule) -> Iterator[Verdict]:
        yield from unchecked(rule, "disparity", self.attributes.values())
        measures = _ERRORS if rule.compares == "errors" else ["favoured"]
        for field in (f for attribute in rule.attributes for f in self._recording(attribute)):
            if rule.compares == "errors" and self.merits is None:
                yield Verdict(rule.id, "disparity", field, "review", NEEDS_TRUTH)
                continue
            for measure in measures:
                rows = self.rates.query("field == @field and measure == @measure")
                judged = rates.judge(rows, rule, measure.replace("_", " "))
                yield Verdict(rule.id, "disparity", field, *judged)

    def _recording(self, attribute: str) -> list[str]:
        return [field for field, name in self.attributes.items() if name == attribute]

    def _others(self, field: str) -> list[str]:
        """Return the inputs that could be proxies for a field: all but its like and the freed."""
        same = self._recording(self.attributes[field])
        inputs = self.model.inputs if self.model else []
        return [name for name in inputs if name not in same and not self.book.frees(name)]

    def _decide(self, data: pd.DataFrame) -> Marks:
        return self.favour(self.model.answers(data))  # type: ignore[union-attr]

    @cached_property
    def _sample(self) -> pd.DataFrame:
        rows = np.random.default_rng(0).permutation(len(self.data))[:MOST_PROBED]
        return self.data.take(np.sort(rows))
