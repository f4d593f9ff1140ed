"""The entry point: finds the commands, and turns errors into one line."""

import importlib
import io
import os
import pkgutil
import sys
from typing import Any

import click

from earmuff.errors import EarmuffError
from earmuff_cli import commands

_TRAINING = {"attack", "audit", "bank", "compare", "reproduce", "tokens", "train"}
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_INTERRUPTED = 130


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(m.name.replace("_", "-") for m in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}").command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Whole summaries, where click would cut them at the line's end."""
        found = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        with formatter.section("Commands"):
            formatter.write_dl([(n, c.get_short_help_str(200)) for n, c in found.items() if c])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except EarmuffError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}") from error
        except ModuleNotFoundError as error:
            name = ctx.invoked_subcommand
            extra = "train" if name in {*_TRAINING, "data", "evaluate"} else "cloud"
            raise click.ClickException(
                f"`earmuff {name}` needs {error.name}, which comes with the {extra} extra;"
                f" in earmuff's source folder, run: pip install -e '.[{extra}]'"
            ) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="earmuff")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Sound event detection for homes, on a server that should not learn that anyone spoke."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)  # not Windows' code page
    # The pipeline's matrices are so small that further threads only spin. NumPy is not loaded yet.
    if ctx.invoked_subcommand not in _TRAINING:
        for name in _BLAS_THREADS:
            os.environ.setdefault(name, "1")
