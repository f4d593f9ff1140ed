"""An audit as one self-contained page. It needs Jinja, which comes with the cloud extra."""

from functools import cache
from importlib import resources

import jinja2

from earmuff.report import summary
from earmuff.report.results import FALSE_POSITIVE_RATES, RUNS, Audit
from earmuff.verdict import SPANS


def render_page(audit: Audit) -> str:
    return _template().render(audit=audit, summary=summary, points=_points, RUNS=RUNS, SPANS=SPANS)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    return environment.from_string(
        resources.files(__package__).joinpath("report.html").read_text("utf-8")
    )


def _points(roc: tuple[float, ...]) -> str:
    """A curve in an SVG square of side 100."""
    corners = zip([0, *FALSE_POSITIVE_RATES], [0, *roc], strict=False)
    return " ".join(f"{100 * x:.3g},{100 * (1 - y):.3g}" for x, y in corners)
