"""HTML from templates. Everything put into a page is escaped."""

import base64
from functools import cache
from typing import Any

import jinja2

from . import words
from .advice import next_steps
from .names import readable
from .summary import plain


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sbml_bden.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(words=words, readable=readable, next_steps=next_steps)
    environment.filters.update(number=words.number, chance=words.chance, data_url=_data_url, setting=_setting)
    return environment


def _data_url(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def _setting(value: Any) -> str:
    match plain(value):
        case bool(answer):
            return "yes" if answer else "no"
        case float(number):
            return f"{number:.4g}"
        case list(items) if items:
            return ("; " if isinstance(items[0], dict) else ", ").join(map(_setting, items))
        case dict(pairs) if pairs:
            return ", ".join(f"{name} = {_setting(each)}" for name, each in pairs.items())
        case None:
            return "not set"
        case [] | {}:
            return "none"
        case other:
            return str(other)
