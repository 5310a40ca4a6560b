"""HTML from templates. Everything put into a page is escaped."""

import base64
import json
from functools import cache
from typing import Any

import jinja2

from . import words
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
    environment.globals.update(words=words, readable=readable)
    environment.filters.update(number=words.number, chance=words.chance, data_url=_data_url, setting=_setting)
    return environment


def _data_url(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def _setting(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(plain(value), ensure_ascii=False)
