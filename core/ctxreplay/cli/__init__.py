"""The `ctxreplay` command. Exit status: 0 done, 1 a check failed, 2 bad input."""

from inspect import getmembers
from typing import Any

import click

from ctxreplay.cli import (
    asking,
    check,
    data,
    identify,
    import_options,
    importing,
    lapses,
    one_session,
    proxy,
    serve,
    tune,
)
from ctxreplay.model import InputError

_LOGS = ("session", "sessions", "paths")
"""The arguments that can name a log file."""


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """With no command, or only options, it is `serve`."""
        is_bare = not args or (
            args[0].startswith("-") and args[0] not in ("-h", "--help", "--version")
        )
        return super().parse_args(ctx, ["serve", *args] if is_bare else args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(str(error), err=True)
            ctx.exit(2)
        except MemoryError:
            click.echo("There is not enough memory for this. Try fewer or smaller logs.", err=True)
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ctxreplay")
def main() -> None:
    """Replay an LLM agent's context from its logs. Alone, it starts the dashboard."""


for _module in (serve, importing, one_session, identify, lapses, tune, check, asking, proxy, data):
    for _, _command in getmembers(_module, lambda member: isinstance(member, click.Command)):
        main.add_command(_command)
        if (
            any(one.name in _LOGS and one.param_type_name == "argument" for one in _command.params)
            and _module is not data
        ):
            import_options.add_to(_command, is_listed=_module is importing)
