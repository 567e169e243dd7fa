"""The `identify` command."""

from pathlib import Path

import click

from ctxreplay.analysis.identification import identify as identify_rule
from ctxreplay.cli import options
from ctxreplay.cli.output import print_json, say, write_file
from ctxreplay.model import InputError
from ctxreplay.policies.files import as_table, as_toml
from ctxreplay.store import Store


@click.command()
@click.argument("session")
@options.choice
@click.option("-o", "--out", type=options.FILE, help="Write the rule here, as a policy file.")
@options.db
@options.as_json
def identify(
    session: str, choice: str | None, out: Path | None, db: Path | None, as_json: bool
) -> None:
    """Find the rule by which the agent trimmed SESSION, or say that none fits."""
    found = identify_rule(options.find_session(session, choice, Store(db)))
    if as_json:
        print_json(vars(found) | {"policy": found.policy and as_table(found.policy)})
    else:
        say(f"{found.sentence} {found.detail}".strip())
    if out and not found.policy:
        raise InputError(f"{out} is not written, as no rule was found.")
    if out and found.policy:
        write_file(out, as_toml(found.policy).encode())
