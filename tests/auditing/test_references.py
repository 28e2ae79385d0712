"""The regressions of reference_values.csv, from the public files as they are."""

import shlex

import pandas as pd
import pytest
from made_up import row

FORESTRY = """nyc_forestry/sample_reports_df.csv --id IncidentGlobalID --stage report=SRCreatedDate
--stage inspection=InsCreatedDate --stage work_order=WOCreatedDate --group BoroughCode
--baseline Queens --risk RiskRating --no-predicted-risk"""
CHICAGO = """chicago_311/sanitation_code_complaints.csv.gz --stage created=Creation_Date
--stage completed=Completion_Date --area Community_Area --join-key CommunityAreaNumber
--join income/chicago_community_area_income.csv --group "PER CAPITA INCOME" --log-scale
--drop "Status=Completed - Dup" --drop "Status=Open - Dup" --from 2011-01-01 --to 2014-12-31"""
LA = """la_311/MyLA311_Service_Request_Data_2017_Subset.csv --stage created=CreatedDate
--area ZipCode --join income/ACS_16_5YR_B19013_with_ann.csv --join-key GEO.id2
--group HD01_VD01 --log-scale """
TREE11 = """nyc_forestry/tree11_collection.geojson --preset nyc-forestry --group income_median
--stage report=SRCreatedDate --stage inspection=InsCreatedDate --log-scale
--join income/GEOID_covariates_rawcount.csv"""


@pytest.mark.parametrize(
    ("command", "tests"),
    [
        (
            FORESTRY,
            {
                "F1": "report inspection reached none",
                "F2": "inspection work_order reached none",
                "F3": "inspection work_order reached risk",
                "F4": "report inspection delay none",
                "F5": "report inspection delay risk",
            },
        ),
        (CHICAGO, {"C1": "created completed reached none", "C2": "created completed delay none"}),
        (
            f"{LA} --stage served=ServiceDate --whole-days",
            {"L1": "created served reached none", "L2": "created served delay none"},
        ),
        (
            f"{LA} --stage closed=ClosedDate --keep Status=Closed --control RequestType",
            {"L3": "created closed delay none", "L4": "created closed delay controls"},
        ),
        (TREE11, {"T1": "report inspection reached none"}),
    ],
    ids=["forestry", "chicago", "la-served", "la-closed", "tree11"],
)
def test_reference_values(shared, cli, shown, monkeypatch, command, tests):
    monkeypatch.chdir(shared / "data")
    assert cli("audit", *shlex.split(command)).status == 0
    ours, references = shown[0].parity, pd.read_csv("reference_values.csv")
    references = references[references["term"].str.contains("borough|income")]
    for name, words in tests.items():
        where = dict(zip(["since", "stage", "measure", "adjustment"], words.split(), strict=True))
        theirs = references[references["test"] == name]
        assert len(theirs) == (4 if name[0] == "F" else 1)
        for reference in theirs.itertuples():
            term = {"term": reference.term.split("[T.")[1][:-1]} if name[0] == "F" else {}
            found = row(ours, **where, **term)
            assert found.n == reference.n
            assert found.estimate == pytest.approx(reference.coef, rel=1e-5)
            assert found.se_plain == pytest.approx(reference.se, rel=1e-5)
            if name[0] != "F":
                assert 0.97 < found.se_area / reference.se_cluster < 1.15
                assert found.se >= found.se_area
