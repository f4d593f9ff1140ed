"""One line per happening on stderr, for people or as JSON. No line says what was heard."""

import logging
import sys
from typing import Any

import structlog


def configure_logs(level: str, as_json: bool) -> None:
    stamps: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("%Y-%m-%dT%H:%M:%SZ", key="timestamp"),
    ]
    renderers: list[Any] = (
        [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
        if as_json
        else [
            # The default formatter prints local variables, and credentials are among them.
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
            )
        ]
    )
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler()
    handler.setFormatter(
        formatter(
            processors=[formatter.remove_processors_meta, *renderers], foreign_pre_chain=stamps
        )
    )
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.getLogger("peewee").setLevel(logging.WARNING)
    structlog.configure(
        processors=[*stamps, formatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.stdlib.LoggerFactory(),
        cache_logger_on_first_use=True,
    )
