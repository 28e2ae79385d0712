"""Commands about scenarios: list, new and describe."""

from typing import Annotated, Any

from typer import Argument, Option, Typer

from abm_fair.cli import flags, terminal

app = Typer()


@app.command("list")
def list_(
    scenario: Annotated[str | None, Argument(help="Show only this one.")] = None,
) -> None:
    """Show the scenarios, with their policies and settings."""
    import pandas as pd

    from abm_fair.experiments.scenarios import Scenario, installed
    from abm_fair.reporting.outline import usage
    from abm_fair.reporting.page import Table

    for name in [scenario] if scenario else installed():
        found = Scenario.of(name)
        terminal.say(f"{name}: {_summary(found.world)}", "bold")
        policies = [
            (usage(key, make), _summary(make)) for key, make in found.world.policies.items()
        ]
        terminal.show_table(Table("Policies", pd.DataFrame(policies, columns=["policy", "rule"])))
        values = found.settings.model_dump(mode="json")
        settings = [
            (key, _brief(values[key]), " ".join((field.description or "").split()))
            for key, field in type(found.settings).model_fields.items()
        ]
        columns = ["setting", "default", "meaning"]
        terminal.show_table(Table("Settings", pd.DataFrame(settings, columns=columns)))
        terminal.say(f"\nFor a file to edit: abm-fair new {name} > my-scenario.toml\n")


@app.command()
def new(scenario: flags.Scenario) -> None:
    """Print a commented scenario file to edit."""
    from abm_fair.experiments.scenarios import Scenario

    print(Scenario.of(scenario).to_toml(), end="")


@app.command()
def describe(
    scenario: flags.Scenario,
    policy: Annotated[
        str | None, Option(metavar="P", help="The policy to run, if not the scenario's own.")
    ] = None,
    changes: flags.Set = None,
) -> None:
    """Print the model's description by the ODD protocol, as Markdown. This runs it once."""
    from abm_fair.experiments.plan import Plan
    from abm_fair.experiments.scenarios import Scenario
    from abm_fair.reporting import odd

    found = Scenario.of(scenario).changed(flags.settings("--set", changes))
    plan = Plan.of(found, [policy] if policy else [], [], kind="run")
    print(odd.describe(plan), end="")


def _summary(thing: Any) -> str:
    from abm_fair.reporting.outline import paragraphs

    return "".join(paragraphs(thing)[:1]).replace("`", "")


def _brief(value: Any) -> str:
    text = ", ".join(value) if isinstance(value, dict) else str(value)
    return "none" if value in (None, [], {}) else text if len(text) <= 30 else f"{text[:27]}..."
