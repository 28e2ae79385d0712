from hashlib import sha256

import pytest

from abm_fair.compliance.rules import Rulebook
from abm_fair.errors import InputError

RULES = [{"effect": "forbid_use", "attributes": ["sex"]}]
PERMIT = {"effect": "permit_use", "attributes": ["sex"]}


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"rules": [{"effect": "forbid_use", "attributes": ["raec"]}]}, "Did you mean 'race'"),
        ({"rules": [{"effect": "forbid_use"}]}, "give its attributes"),
        ({"rules": [RULES[0] | {"threshold": 0.8}]}, "threshold belongs to"),
        ({"rules": [RULES[0] | {"id": "A"}] * 2}, "2 rules have the id"),
        ({"rules": RULES, "fields": {"g": "sx"}}, "Did you mean 'sex'"),
        ({"rules": [PERMIT | {"tolerance": 0.1}]}, "tolerance belongs to"),
        ({"rules": [PERMIT]}, "No rule forbids"),
        ({}, "No rule forbids"),
    ],
)
def test_a_mistaken_rule_file_says_why(contents, message):
    with pytest.raises(InputError, match=message):
        Rulebook.of(Rulebook.read(contents))


def test_the_fingerprint_is_of_what_the_rules_say(tmp_path):
    (file := tmp_path / "rules.toml").write_text(
        'on_access = "warn"\nreview = ["x"]\nfields = { z = "sex", a = "none" }\n'
        '[[rules]]  # Ours.\nattributes = ["sex"]\nthreshold = 1\neffect = "forbid_disparity"'
    )
    said = (
        b'{"fields":{"a":"none","z":"sex"},"format":1,"rules":[{"attributes":["sex"],'
        b'"effect":"forbid_disparity","id":"R1","threshold":1.0}]}'
    )
    assert Rulebook.of(file).fingerprint == sha256(said).hexdigest()


def test_accents_have_one_fingerprint_however_they_are_stored():
    one, other = (Rulebook.of([RULES[0] | {"sentence": text}]) for text in ("\u00e9", "e\u0301"))
    assert one.fingerprint == other.fingerprint


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "rules.toml").write_text("format = 2\nnew_key = 1")
    with pytest.raises(InputError, match="Upgrade"):
        Rulebook.of(tmp_path / "rules.toml")
