"""A time limit or Ctrl-C ends a search with its best answer so far."""

import signal

import pytest
from plain import chi2, measure

import sbml_bden
from sbml_bden.progress import Progress

DRAFT = "A = 10; B = 0; C = 0; k1 = 1; k2 = 0.5; A -> B; k1 * A; B -> C; k2 * B"
DATA = measure(DRAFT + "; C -> ; 0.2 * C", "ABC")


@pytest.fixture
def ctrl_c(monkeypatch):
    """Presses it so many times when a stage begins."""

    def arrange(stage, times=1):
        left = [times]

        def report(self, now, best=None):
            while now.startswith(stage) and left[0]:
                left[0] -= 1
                signal.raise_signal(signal.SIGINT)

        monkeypatch.setattr(Progress, "__call__", report)

    return arrange


def test_with_no_time_there_is_still_a_checked_answer(tmp_path):
    result = sbml_bden.diagnose(DRAFT, DATA, time_limit=1e-9)
    assert str(result).startswith("Unfinished.") and not result.diagnostics["search_finished"]
    assert not result.explained and max(each.probability for each in result.explanations) <= 0.7
    assert result.chi2["corrected"] == pytest.approx(chi2(result.corrected_sbml(), result.fit), rel=1e-3)
    assert "with more time" in (result.save(tmp_path) / "report.html").read_text(encoding="utf-8")


def test_a_limit_that_is_not_reached_changes_nothing():
    free, limited = (sbml_bden.diagnose(DRAFT, DATA, time_limit=each).to_dict() for each in (None, 1e4))
    assert limited | {"settings": None} == free | {"settings": None}


def test_ctrl_c_keeps_what_was_found(ctrl_c):
    ctrl_c("refitting")
    result = sbml_bden.diagnose(DRAFT, DATA)
    top = result.explanations[0]
    assert result.diagnostics["stopped"] and top.targets == {"C": -1} and top.probability <= 0.7
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_second_ctrl_c_abandons_the_search(ctrl_c):
    ctrl_c("refitting", 2)
    with pytest.raises(KeyboardInterrupt):
        sbml_bden.diagnose(DRAFT, DATA)


def test_the_best_answer_so_far_is_shown(monkeypatch):
    shown = []
    monkeypatch.setattr(Progress, "__call__", lambda self, stage, best=None: shown.append(best and best()))
    sbml_bden.diagnose(DRAFT, DATA)
    assert shown[-1].startswith("missing reaction C ->")


def test_a_fit_stops_after_the_start_that_is_under_way(ctrl_c):
    ctrl_c("start 2")
    fitted = sbml_bden.fit(DRAFT, DATA)
    assert len(fitted.starts) == 2 and not fitted.finished and "stopped before it was done" in str(fitted)


@pytest.mark.parametrize("keywords", [{"time_limit": 0}, {"time_limit": 5, "sampler": "den"}])
def test_a_limit_that_cannot_be_kept_is_refused(keywords):
    with pytest.raises(sbml_bden.InputError, match="time_limit"):
        sbml_bden.diagnose(DRAFT, DATA, **keywords)
