"""Commands about the ledger."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

import abm_fair
from abm_fair.cli import flags, terminal
from abm_fair.errors import InputError

if TYPE_CHECKING:
    from abm_fair.compliance import Ledger

app = Typer(no_args_is_help=True, help="Keep checks in a log that a third party can verify.")

Log = Annotated[Path, Argument(metavar="LEDGER", help="The ledger's file.")]
Key = Annotated[Path, Option(metavar="FILE", help="The private key.")]
PublicKey = Annotated[Path, Option(metavar="FILE", help="The ledger's public key.")]
Since = Annotated[Path | None, Option(metavar="FILE", help="An older checkpoint.")]

_SHORTEST_PREFIX = 8


@app.command()
def init(
    log: Log,
    key: Annotated[Path, Option(metavar="FILE", help="Where to save the new private key.")],
    name: Annotated[str, Option(help="What checkpoints call the ledger.")] = "ledger",
) -> None:
    """Start a ledger, with a new pair of keys."""
    from abm_fair.compliance import Ledger

    Ledger.create(log, key, name)
    terminal.say(f"Started {log}. Keep {key} secret, and hand out {key.with_suffix('.pub')}.")


@app.command()
def add(
    log: Log,
    folder: flags.Folder,
    key: Key,
    actor: Annotated[str | None, Option(help="Who acted; by default, your login name.")] = None,
) -> None:
    """Record a saved check, or a simulation that had rules."""
    checked = abm_fair.load(folder)
    if not hasattr(checked, "record"):
        raise InputError(f"{folder} holds no verdicts. Give the folder of a check or of a run.")
    with _opened(log) as ledger:
        terminal.say(f"Added entry {ledger.append(checked, key, actor)}.")


@app.command("list")
def list_(
    log: Log,
    data: Annotated[str | None, Option(help="A data file, or its name or fingerprint.")] = None,
    model: Annotated[str | None, Option(help="A model's name or fingerprint.")] = None,
    actor: Annotated[str | None, Option(help="Who acted.")] = None,
) -> None:
    """List the entries, newest first, without verifying them."""
    import pandas as pd

    from abm_fair.compliance.fields.sources import identify
    from abm_fair.reporting import Table

    if data and Path(data).is_file():
        data = identify(data)["sha256"]
    with _opened(log) as ledger:
        rows = [
            _row(number, entry)
            for number, entry in enumerate(ledger.entries())
            if _is(data, entry["data"]) and _is(model, entry["model"])
            if _is(actor, {"name": entry["actor"]})
        ]
    columns = ["entry", "time", "actor", "data", "model", "fields read", "violated"]
    terminal.show_table(Table("Entries", pd.DataFrame(rows[::-1], columns=columns)))


@app.command()
def checkpoint(log: Log) -> None:
    """Print the signed checkpoint, to be kept somewhere that the ledger's writer cannot reach."""
    with _opened(log) as ledger:
        print(ledger.checkpoint(), end="")


@app.command()
def verify(log: Log, public_key: PublicKey, since: Since = None) -> None:
    """Check every entry against the signed checkpoint. Tampering exits with 1."""
    with _opened(log) as ledger:
        size = ledger.verify(public_key, since)
    terminal.say(f"Verified: every entry is as it was signed ({size:,} in all).")
    terminal.say(
        f"Nothing that {since} covers has changed."
        if since
        else "The key's holder could have rewritten it all. Add --since to rule that out."
    )


@app.command()
def prove(
    log: Log,
    entry: Annotated[int | None, Option(help="The number of an entry to prove included.")] = None,
    since: Since = None,
) -> None:
    """Print a proof that an entry is in the ledger, or that an older checkpoint still holds."""
    with _opened(log) as ledger:
        print(json.dumps(ledger.prove(entry, since), indent=2))


@app.command()
def verify_proof(
    proof: Annotated[Path, Argument(help="A file from `ledger prove`.")],
    public_key: PublicKey,
    since: Since = None,
) -> None:
    """Check a proof without the ledger. A false one exits with 1."""
    from abm_fair.compliance.ledger import log as ledger

    with _opened(proof):
        entry = ledger.verify_proof(proof, public_key, since)
    if entry:
        terminal.say(f"Verified: this entry is in the ledger.\n{json.dumps(entry, indent=2)}")
    if since:
        terminal.say(f"Verified: nothing that {since} covers has changed.")


@contextmanager
def _opened(log: Path) -> Iterator["Ledger"]:
    from abm_fair.compliance import Ledger, TamperingError

    try:
        yield Ledger(log)
    except TamperingError as error:
        terminal.complain(f"Not verified. {error}")
        raise Exit(1) from None


def _is(wanted: str | None, known: Mapping[str, str]) -> bool:
    """Tell whether something has this name, or a fingerprint that starts so."""
    if wanted is None or wanted.casefold() in (name := known["name"].casefold(), *name.split(", ")):
        return True
    prints = (text for key, text in known.items() if key != "name")
    return len(wanted) >= _SHORTEST_PREFIX and any(t.startswith(wanted.lower()) for t in prints)


def _row(number: int, entry: Mapping[str, Any]) -> list[Any]:
    data, model = (
        f"{entry[key]['name']} {entry[key].get(digest, '')[:_SHORTEST_PREFIX]}".strip()
        for key, digest in [("data", "sha256"), ("model", "code")]
    )
    broken = dict.fromkeys(v["rule"] for v in entry["verdicts"] if v["status"] == "violation")
    fields = ", ".join(entry["fields"])
    return [
        str(number),
        entry["time"],
        entry["actor"],
        data,
        model,
        fields,
        ", ".join(broken) or "none",
    ]
