"""Turns `beam.options` into command-line flags, by the rules of Beam's own parser."""

import argparse
import logging
from collections.abc import Mapping
from typing import Any

from model.errors import InputError

log = logging.getLogger("transloom")


def beam_parser() -> argparse.ArgumentParser:
    """Returns a parser of every option that Beam's Python SDK defines. A job server adds its runner's own."""
    from apache_beam.options.pipeline_options import PipelineOptions, _BeamArgumentParser

    parser = _BeamArgumentParser(allow_abbrev=False, add_help=False, exit_on_error=False)
    for group in {str(group): group for group in PipelineOptions.__subclasses__()}.values():
        group._add_argparse_args(parser)
    return parser


def to_flags(options: Mapping[str, Any], has_job_server: bool) -> list[str]:
    """Returns the flags for the options, and warns of any that would have no effect.

    has_job_server: the runner has further options, so an unknown name can be judged only once it has started.
    """
    parser = beam_parser()
    flags = []
    for name, given in options.items():
        actions = [action for action in parser._actions if f"--{name}" in action.option_strings or action.dest == name]
        if not actions and not has_job_server:
            warn_of_unknown_option(name)
        if not isinstance(given, bool):
            values = given if isinstance(given, list) else [given]
            flags += [f"--{name}={value}" for value in values if value is not None]
        elif not actions:
            # For a job server, `set_runner_switches` reads the `no_`.
            flags.append(f"--{name}" if given else f"--no_{name}" if has_job_server else f"--{name}=false")
        elif actions[0].nargs == 0:
            flags += _switch_flags(parser, name, given)
        elif given:  # Beam's dry_run is a boolean that takes a value, and any value turns it on.
            flags.append(f"--{name}=true" if isinstance(actions[0].default, bool) else f"--{name}")
        elif actions[0].default:
            log.warning("Warning: beam.options.%s takes a value, so false leaves it at %s.", name, actions[0].default)
    _check(parser, flags)
    return flags


def set_runner_switches(options: Any) -> list[str]:
    """Gives a runner's own boolean options their values, and returns the names of all that are not the SDK's.

    A flag cannot say false for these, and Beam reads the bare flag of one that is on by default as "off".
    """
    names = []
    for flag in beam_parser().parse_known_args(options._flags or [])[1]:
        name, has_value, _ = flag.removeprefix("--").partition("=")
        if not has_value:
            name, is_on = name.removeprefix("no_"), not name.startswith("no_")
            options._all_options[name] = is_on
        names.append(name)
    return names


def warn_of_unknown_option(name: str) -> None:
    log.warning("Warning: Beam does not know beam.options.%s, so it may have no effect. Check its spelling.", name)


def _switch_flags(parser: argparse.ArgumentParser, name: str, given: bool) -> list[str]:
    """Returns the flag that gives a boolean option this value, if it needs one.

    A switch has a flag that turns it on, one that turns it off, or both. `name` is a flag's or the switch's own.
    """
    named = parser._option_string_actions.get(f"--{name}")
    switch = named.dest if named else name
    wanted = not given if named and named.const is False else given  # As in `no_use_public_ips: true`.
    for action in parser._actions:
        if action.dest == switch and action.const is wanted:
            return [action.option_strings[0]]
    if bool(parser.get_default(switch)) != wanted:
        log.warning("Warning: Beam has no way to switch off beam.options.%s, so it stays on.", name)
    return []


def _check(parser: argparse.ArgumentParser, flags: list[str]) -> None:
    """Raises `InputError` for a value that Beam refuses. Beam itself would exit in the middle of a step."""
    try:
        parser.parse_known_args(flags)
    except argparse.ArgumentError as error:
        name = (error.argument_name or "").partition("/")[0].removeprefix("--")
        raise InputError(
            f"beam.options.{name}: Beam refuses the value ({error.message}). "
            "Write true and false without quotes, and a version such as '1.20' with them."
        ) from None
