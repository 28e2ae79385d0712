"""The description by the ODD protocol, of our scenarios and of a user's."""

import re

OWN = '''
from abm_fair.engine import Agent, Decision, Number, World, YesNo
from abm_fair.settings import Settings


class Options(Settings):
    days: float = 3
    motto: str = "first come"
    """What the <sign> says."""


class Guest(Agent):
    """Asks for a table.

    Guests come one a day.
    """


class Cafe(World):
    """A cafe seats its guests.

    Each day one guest is seated or turned away.
    """

    Settings = Options

    def build(self):
        day, tip = {"day": Number()}, {"tip": Number()}
        self.seat = Decision(self, "seat", sees=day, hides=tip, action=YesNo())
        self.every(1, self.open)

    def open(self):
        guest = Guest(self, f"guest-{self.now}", regular=True)
        guest.record("seated" if self.seat(self.now, 1) else "turned_away", hidden_tip=1)


def anyone(view):
    """Seat all who come."""
    return True
'''


def sections(text):
    return dict(re.findall(r"^## (\d)\. .*\n((?:(?!## ).*\n)*)", text, re.M))


def test_a_users_scenario_is_described_from_its_code_and_its_file(cli, tmp_path):
    (tmp_path / "cafe.py").write_text(OWN)
    (tmp_path / "cafe.toml").write_text('scenario = "cafe.py:Cafe"\ndays = 5\nmotto = "a | b"')
    assert "no policies" in cli("describe", tmp_path / "cafe.toml").err
    found = sections(
        cli("describe", tmp_path / "cafe.toml", "--policy", f"{tmp_path}/cafe.py:anyone").out
    )
    assert list(found) == list("1234567")
    assert found["1"].strip() == "A cafe seats its guests."
    assert "| guest | 5 | `regular` | Asks for a table. |" in found["2"]
    assert "Each day one guest is seated or turned away." in found["3"]
    assert "| guest | `seated` |  | `hidden_tip` |" in found["3"]
    assert "| `seat` | `day` | `tip` | yes or no |" in found["4"]
    assert "| `anyone` | Seat all who come. |" in found["4"]
    assert "| `motto` | a \\| b | What the &lt;sign> says. |" in found["5"]
    assert found["7"].strip() == "`guest`: Guests come one a day."


def test_an_extension_inherits_its_description_and_names_its_input(cli, root, tmp_path):
    (tmp_path / "log.csv").write_text("when\n2024-03-04\n2024-03-09\n")
    replay = 'replay = { file = "log.csv", time = "when" }'
    (tmp_path / "own.toml").write_text(
        f"scenario = '{root}/scenarios/appeals.py:Appeals'\n{replay}"
    )
    text = cli("describe", tmp_path / "own.toml").out
    found = sections(text)
    assert found["3"].index("Time is continuous") < found["3"].index("A declined case appeals")
    assert "| `cases_appealed` | cases with the event appealed | cases |" in found["4"]
    assert "| `stages.*.staff` | inspection: 12; completion: 7 |" in found["5"]
    assert found["6"].strip() == "The model reads `log.csv`."
    assert str(tmp_path) not in text
