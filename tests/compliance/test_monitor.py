from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from abm_fair.compliance import Monitor, ViolationError, ViolationWarning, read_rules
from abm_fair.compliance.rules import Rulebook

RULES = read_rules("A lender must not consider sex.")
BLOCKING = Rulebook(rules=RULES, on_access="block")
DATA = pd.DataFrame({"pay": [1.0, 2.0, 3.0], "female": [1, 0, 1], "debt": [3, 1, 2]})

READS = {
    "item": lambda t: t["female"],
    "items": lambda t: t[["pay", "female"]],
    "attribute": lambda t: t.female,
    "get": lambda t: t.get("female"),
    "loc": lambda t: t.loc[:, "female"],
    "iloc": lambda t: t.iloc[:, :2],
    "at": lambda t: t.at[0, "female"],
    "row": lambda t: t.iloc[0],
    "after a mask": lambda t: t[t["pay"] > 1].head().female,
    "after a list mask": lambda t: t[[True, False, True]]["female"],
    "a function in loc": lambda t: t.loc[lambda rows: rows.female == 1, "pay"],
    "array": np.asarray,
    "values": lambda t: t.values,
    "query": lambda t: t.query("female == 1"),
    "rows": lambda t: list(t.itertuples()),
    "arithmetic": lambda t: t * 2,
    "fit": lambda t: LogisticRegression().fit(t, [0, 1, 1]),
}
SPARES = {
    "item": lambda t: t["pay"].sum(),
    "drop": lambda t: t.drop(columns="female").to_numpy().sum(),
    "loc": lambda t: t.loc[t.debt > 1, ["pay"]].sum().item(),
    "function": lambda t: t[lambda rows: rows.debt > 1].pay.sum(),
    "iat": lambda t: t.iat[0, 2],
    "slice": lambda t: t[1:].debt.sum(),
    "about": lambda t: (len(t), t.shape, list(t.columns), "female" in t),
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_every_way_of_reading_is_blocked(read):
    monitor = Monitor(BLOCKING, DATA)
    with pytest.raises(ViolationError, match=r"'female'.*R1.*must not consider sex"):
        read(monitor.data)
    assert "female" not in monitor.accessed


@pytest.mark.parametrize("read", SPARES.values(), ids=SPARES)
def test_other_fields_read_as_ever(read):
    assert read(Monitor(BLOCKING, DATA).data) == read(DATA)


def test_a_warning_comes_once_and_is_kept():
    monitor = Monitor(RULES, DATA)
    with pytest.warns(ViolationWarning) as caught:
        assert monitor.data["female"].sum() + monitor.data.female.sum() + monitor.data.pay[0] == 5
    assert [warning.filename for warning in caught] == [__file__]
    assert monitor.unreviewed == {"pay"}
    assert monitor._record()["fields"] == ["female", "pay"]
    assert [each["status"] for each in monitor._record()["verdicts"]] == ["violation"]


def test_a_ledger_gets_the_digest_of_the_table_as_it_was_handed_out():
    monitor = Monitor(RULES, pd.DataFrame({"pay": [1, 2]}))
    monitor.data["pay"] = 0
    assert monitor._record()["data"]["sha256"] == sha256(b"pay\n1\n2\n").hexdigest()
