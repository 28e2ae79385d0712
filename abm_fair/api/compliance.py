"""Checking a model, or its decisions, against written rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from abm_fair import folders
from abm_fair.api.output import Output
from abm_fair.compliance import verdicts
from abm_fair.compliance.checking.black_box import BlackBox, Favour, holding
from abm_fair.compliance.checking.examination import Examination
from abm_fair.compliance.fields import sources
from abm_fair.compliance.fields.mapping import map_fields
from abm_fair.compliance.rules import Rulebook, Rules
from abm_fair.errors import InputError, unknown
from abm_fair.experiments.references import find, fingerprint
from abm_fair.reporting import Page
from abm_fair.reporting.compliance import check_page

_TABLES = ("verdicts", "fields", "rates", "proxies")
_TEXT = ("rule", "rules", "subject", "field", "group", "reference", "worse", "better", "proxy")


@dataclass(frozen=True, eq=False, repr=False)
class ComplianceCheck(Output):
    """What the rules made of a model or of its decisions."""

    manifest: Mapping[str, Any]
    verdicts: pd.DataFrame
    """``rule, probe, subject, status, finding``. A status is violation, review or pass."""
    fields: pd.DataFrame
    """What each field was taken to record, and whether the model reads it."""
    rates: pd.DataFrame
    """The rates of favour and of each error by group, with gaps, ratios and 95% intervals."""
    proxies: pd.DataFrame
    """The gap that each input carries (``estimate``), and its ``strength`` as a proxy."""

    def __repr__(self) -> str:
        return f"<ComplianceCheck: {self.verdicts['status'].value_counts().to_dict()}>"

    @property
    def violated(self) -> bool:
        return bool((self.verdicts["status"] == "violation").any())

    @classmethod
    def open(cls, folder: Path, manifest: Mapping[str, Any]) -> Self:
        return cls(manifest, *(folders.read_csv(folder / f"{name}.csv", _TEXT) for name in _TABLES))

    def page(self) -> Page:
        return check_page(self.manifest, self.verdicts, self.fields, self.rates, self.proxies)

    def record(self) -> dict[str, Any]:
        """Return what a ledger keeps of this check."""
        about, read = self.manifest, self.fields["field"][self.fields["read"] != "no"]
        rules, found = about["rules"]["sha256"], self.verdicts.itertuples()
        return verdicts.record(rules, about["data"], about["model"], read, found)

    def _write(self, folder: Path) -> None:
        folders.claim(folder, "compliance", [f"{name}.csv" for name in _TABLES])
        folders.write_manifest(folder, "compliance", self.manifest)
        for name in _TABLES:
            folders.write_csv(folder / f"{name}.csv", getattr(self, name))


def check_rules(
    rules: Rules,
    data: sources.Data,
    model: Any = None,
    *,
    decision: str | None = None,
    inputs: Sequence[str] | None = None,
    favourable: Any = (),
    cutoff: float | None = None,
    truth: str | None = None,
    merited: Any = (),
    codebook: sources.Codebook = None,
) -> ComplianceCheck:
    """Probe a model on some data, or check a column of decisions already made.

    `model` is a function of a DataFrame, an object with ``predict``, or ``"file.py:name"``. It is
    given its `inputs`, by default every column but `truth`. `favourable` is the answers that are
    good for the person, or "high" or "low" for a score, which is split at `cutoff`. `merited` is
    the values of the column `truth` for which the favourable outcome would have been right.
    """
    book, table = Rulebook.of(rules), sources.read_data(data)
    if (model is None) == (decision is None):
        raise InputError("Give either a model or a column of decisions, and not both.")
    if table.empty:
        raise InputError("The data has no rows.")
    labels, table = {str(name): name for name in table}, table.rename(columns=str)
    truth, decision = (name and sources.column_named(name, table) for name in (truth, decision))
    box, rows = None, len(table)
    if decision:
        table = table[table[decision].notna()].reset_index(drop=True)
        if table.empty:
            raise InputError(f"The column {decision} holds no decisions.")
        answers, about = table[decision], {"name": decision}
    else:
        thing = find(model) if isinstance(model, str) else model
        declared = [sources.column_named(name, table) for name in _listed(inputs)]
        box = BlackBox.of(thing, [name for name in table if name != truth], declared, labels)
        for name in set(box.inputs) - set(table):
            raise unknown("column among the model's inputs:", name, table)
        answers = box.answers(table)
        name = getattr(thing, "__name__", type(thing).__name__)
        about = {"name": Path(model).name if isinstance(model, str) else name}
        about["code"] = fingerprint(thing)
    about["sha256"] = verdicts.fingerprint_of(answers.to_frame(0))
    favour = Favour.of(answers, _listed(favourable), cutoff)
    fields = map_fields(
        book, table, inputs=box.inputs if box and box.declared else None, codebook=codebook
    )
    if not box or not box.declared:
        fields.loc[~fields["field"].isin(box.inputs if box else []), "read"] = "no"
        fields.loc[(fields["read"] == "no") & (fields["status"] == "forbidden"), "status"] = (
            "withheld"
        )
    known = fields.dropna(subset="attribute")
    merits = _merits(table[truth], _listed(merited) or favour.labels) if truth else None
    attributes = dict(zip(known["field"], known["attribute"], strict=True))
    found = Examination(book, table, attributes, favour, favour(answers), merits, box)
    manifest = {
        "rules": book.summary(),
        "data": sources.identify(data),
        "model": about,
        "probed": bool(box),
        "rows": len(table),
        "undecided": rows - len(table),
        "favourable": str(favour),
    }
    judged = pd.DataFrame(found.verdicts, columns=verdicts.Verdict._fields).drop(columns="time")
    return ComplianceCheck(manifest, judged, fields, found.rates, found.proxies)


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if pd.api.types.is_list_like(given) else [given]


def _merits(truth: pd.Series, merited: Sequence[Any]) -> pd.Series:
    merits = holding(truth, merited)
    if not merits.any():
        values = ", ".join(map(str, truth.dropna().unique()[:8]))
        raise InputError(
            f"Say which value of {truth.name} merits the favourable outcome, as in --truth "
            f"{truth.name}=VALUE or merited=VALUE. It holds: {values}."
        )
    return pd.Series(merits, dtype="boolean").mask(truth.isna())
