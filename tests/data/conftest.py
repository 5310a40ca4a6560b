import pytest

from sbml_bden.data import load_problem


@pytest.fixture
def load(model, tmp_path):
    """`load_problem` on the test module's `model`, with each table given as its text."""

    def saved(name, text):
        if not (isinstance(text, str) and "\n" in text):
            return text
        (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8")
        return tmp_path / f"{name}.csv"

    return lambda data, **more: load_problem(model, saved("data", data), **{k: saved(k, v) for k, v in more.items()})
