"""Jinja templates for the self-contained HTML pages that commands write."""

from base64 import b64encode

import jinja2

from trainer.text import count, percent


def template(name: str) -> jinja2.Template:
    """Load the template at this path within `trainer`, with HTML escaping and the project's filters."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("trainer", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters |= {"percent": percent, "counted": count, "inline": _data_url}
    return templates.get_template(name)


def _data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
