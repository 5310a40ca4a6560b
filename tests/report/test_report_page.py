import shutil
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from playwright.sync_api import sync_playwright

import sbml_bden
from sbml_bden import plots
from sbml_bden.model import edits
from sbml_bden.report import graph
from sbml_bden.report.advice import next_steps


def test_the_report_works_in_a_browser_with_no_network(chain, saved, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("needs Chromium on the PATH")
    report = shutil.copy(saved / "report.html", tmp_path / "alone.html")
    requests, complaints = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: complaints.append(what))
        page.goto(report.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
        assert page.inner_text("h1") == "Something is missing from the model"
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == 10 and min(widths) > 300
        assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
        text = page.inner_text("body")
        assert chain.problem.conditions[1].name in text and "<b>product</b>" in text
        assert chain.problem.checksums["data"] in text
        assert page.locator("script, b").count() == 0
        page.set_viewport_size({"width": 420, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 420
    assert not complaints


@pytest.mark.parametrize("name", plots.__all__)
def test_every_plot_draws(chain, name):
    canvas = FigureCanvasAgg(getattr(plots, name)(chain))
    canvas.draw()
    assert np.asarray(canvas.buffer_rgba()).std() > 5


def test_the_fit_shows_the_measurements_and_both_models(chain):
    (axes,) = plots.fit(chain, "control", ["C"]).axes
    lines = {line.get_label(): line.get_ydata() for line in axes.lines}
    measured = chain.fit.query("condition == 'control' and observable == 'C'")
    np.testing.assert_array_equal(lines["measured"], measured["value"])
    assert lines["your model"][-1] == pytest.approx(10 * (1 - np.exp(-5)) ** 2, rel=1e-3)
    assert lines["corrected"][-1] == pytest.approx(2.6, rel=0.05)


def test_steady_states_and_logarithmic_noise_are_drawn_where_they_belong(chain):
    point = chain.fit.head(1).assign(time=np.inf, value=10.0, sd=1.0, scale="log10")
    (axes,) = plots.fit(replace(chain.findings, fit=point)).axes
    assert axes.get_xticklabels()[-1].get_text() == "steady"
    np.testing.assert_allclose(axes.collections[-1].get_segments()[0][:, 1], [1, 100])


def test_an_unknown_name_lists_the_choices(chain):
    with pytest.raises(sbml_bden.InputError, match="'D': choose from A, B, C"):
        plots.hidden_inputs(chain, states=["D"])


def with_edit(chain, model, edited, targets):
    top = replace(chain.explanations[0], model=edited, targets=dict.fromkeys(targets, 1), sources=())
    species = {name: float(name in targets) for name in model.states}
    return replace(chain.findings, problem=replace(chain.problem, model=model), explanations=(top,), species=species)


def test_the_network_marks_the_edit(chain):
    model = chain.problem.model
    _, processes = graph.neighbourhood(chain, 24)
    assert [each.mark for each in processes] == ["kept", "kept", "added"]
    assert processes[-1].links == {("C", "reactant"): "added"}
    edited = edits.scale_reaction(edits.remove_reaction(model, "first"), "second", 2)
    _, processes = graph.neighbourhood(with_edit(chain, model, edited, "AB"), 24)
    assert [each.mark for each in processes] == ["removed", "changed"]


def test_a_large_network_shows_the_neighbours_without_overlap(chain):
    steps = (
        f"J{i}: protein_{i} -> protein_{i + 1} + protein_{i // 2}; protein_{i}; protein_{i} = 1" for i in range(100)
    )
    model = sbml_bden.read_model("\n".join([*steps, "protein_100 = 0"]))
    figure = plots.network(with_edit(chain, model, edits.remove_reaction(model, "J70"), ["protein_70"]))
    FigureCanvasAgg(figure).draw()
    boxes = {text.get_text(): text.get_window_extent() for text in figure.axes[0].texts}
    assert len(boxes) == 30 and {"protein_69", "protein_70", "protein_71"} <= boxes.keys()
    assert not any(one.overlaps(other) for one, other in combinations(boxes.values(), 2))


def test_a_spike_of_a_model_does_not_flatten_the_measurements(chain):
    spiked = chain.observables.assign(nominal=chain.observables["nominal"].mask(chain.observables["time"] == 0, 1e6))
    (axes,) = plots.fit(replace(chain.findings, observables=spiked), "control", ["B"]).axes
    measured = chain.fit.query("condition == 'control' and observable == 'B'")["value"]
    low, high = axes.get_ylim()
    assert low < measured.min() and measured.max() < high < 2 * measured.max() and axes.get_yscale() == "linear"


def test_measurements_that_span_decades_get_a_logarithmic_axis(chain):
    points = chain.fit.query("condition == 'control' and observable == 'A'")
    points = points.assign(value=10 * np.exp(-points["time"]), sd=np.exp(-points["time"]))
    assert plots.fit(replace(chain.findings, fit=points)).axes[0].get_yscale() == "log"


def test_a_hidden_input_against_its_driver_shows_the_rate_law(chain):
    (axes,) = plots.drivers(chain).axes
    level, push = next(line.get_data() for line in axes.lines if line.get_label().startswith("hidden"))
    assert np.polyfit(level, push, 1)[0] == pytest.approx(-0.2, rel=0.25)


@pytest.mark.parametrize(
    "verdict, explained, words",
    [
        ("missing", True, "use corrected.xml"),
        ("parameter", True, "against its source"),
        ("data", True, "Correct your table"),
        ("none", True, "refitted constants"),
        ("exogenous", False, "Look for what acts on C"),
        ("unexplained", False, "Check the units"),
    ],
)
def test_each_verdict_has_its_next_step(chain, verdict, explained, words):
    top = replace(chain.explanations[0], verdict=verdict)
    assert words in " ".join(next_steps(replace(chain.findings, explanations=(top,), explained=explained), False))
