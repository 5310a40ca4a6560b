import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Lasso
from sklearn.utils.validation import check_is_fitted

import granger
from granger.lasso import group_lasso, quasi_optimal
from granger.thresholds import threshold, two_levels

TRUTH = [("A", "B"), ("B", "C")]


def test_coefficients_are_those_of_scikit_learns_lasso(chain):
    series = chain() + 100
    standard = (series - series.mean()) / series.std(ddof=0)
    past = pd.concat([standard[gene].shift(lag) for gene in series for lag in (1, 2)], axis=1).to_numpy()[2:]
    reference = Lasso(alpha=0.05).fit(past, standard["C"][2:])
    fitted = granger.GraphicalLassoGranger(max_lag=2, alpha=0.05).fit(series)
    np.testing.assert_allclose(fitted.coef_[:, 2].ravel(), reference.coef_, atol=1e-3)


def test_quasi_optimality_takes_the_smallest_change():
    assert quasi_optimal(np.array([[0.0], [1.0], [1.5], [1.6], [2.0]])) == 2


def test_thresholds_follow_the_papers_equations():
    assert threshold(np.array([0, 1, 2.9, 3.1, 5]), 0.5).tolist() == [0, 0, 0, 3.1, 5]
    assert threshold(np.array([0, 0.3]), 0.5).tolist() == [0, 0.3]  # an only regulator stays
    assert not threshold(np.zeros(3), 0.5).any()
    strengths = np.array([[9, 0, 0], [1, 1, 0], [6, 0, 3.5]])
    assert two_levels(strengths, 0.5, 0.25).tolist() == [[9, 0, 0], [0, 0, 0], [6, 0, 3.5]]


def test_group_lasso_meets_its_optimality_conditions():
    rng = np.random.default_rng(0)
    past = rng.standard_normal((60, 12))
    present = past[:, 0] - past[:, 4] + rng.standard_normal(60)
    solution = group_lasso(past, present, 3, np.array([0.35]))[0]
    pull, groups = ((present - past @ solution) @ past / 60).reshape(4, 3), solution.reshape(4, 3)
    norms = np.linalg.norm(groups, axis=1)
    assert (norms > 0).tolist() == [True, True, False, False]
    np.testing.assert_allclose(pull[:2], 0.35 * groups[:2] / norms[:2, None], atol=1e-3)
    assert (np.linalg.norm(pull[2:], axis=1) <= 0.35).all()
    np.testing.assert_allclose(
        group_lasso(past, present, 1, np.array([0.1]))[0],
        Lasso(0.1, fit_intercept=False).fit(past, present).coef_,
        atol=1e-3,
    )


def test_truncation_drops_the_lags_after_an_empty_one(chain):
    fitted = granger.TruncatingLassoGranger(max_lag=5).fit(chain(400, lag=5))
    assert fitted.order_ < 5 and not fitted.coef_[:, :, fitted.order_ :].any()
    assert granger.TruncatingLassoGranger(max_lag=5, false_negatives=0).fit(chain(400, lag=5)).coef_[1, 2, 4] < 0


def test_the_oracle_bounds_the_automatic_method(chain):
    series = chain(25)
    truth = TRUTH + [(gene, gene) for gene in series]
    estimators = [
        granger.OptimalLassoGranger().fit(series, truth),
        granger.OptimalLassoGranger(gene_threshold=0.5).fit(series, truth),
        granger.GraphicalLassoGranger(network_threshold=0).fit(series),
    ]
    errors = [granger.evaluate(each.adjacency_, truth, self_edges=True)["fs"] for each in estimators]
    assert errors == sorted(errors) and errors[0] < errors[-1]


@pytest.mark.parametrize(
    "name", ["BayesianGranger", "GraphicalLassoGranger", "GroupLassoGranger", "TruncatingLassoGranger"]
)
def test_estimators_follow_scikit_learn(chain, name):
    estimator = clone(getattr(granger, name)().set_params(max_lag=2))
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)
    assert estimator.fit(chain()) is estimator
    assert (estimator.get_params()["max_lag"], estimator.n_features_in_) == (2, 5)
    assert granger.evaluate(estimator.network_, TRUTH)["aupr"] == 1


def test_measures_reproduce_a_row_of_the_papers_table():
    """Nine genes and nine edges, of which seven are found, with one false: Table 2's optimal estimator at L = 4."""
    truth = np.roll(np.eye(9), 1, axis=1)
    estimate = truth.copy()
    estimate[:2], estimate[5, 0] = 0, 1
    measures = granger.evaluate(pd.DataFrame(estimate), truth, self_edges=True)
    assert [round(measures[name], 2) for name in ("precision", "recall", "f1")] == [0.88, 0.78, 0.82]
    assert round(measures["fs"], 3) == 0.037


def test_ranking_measures():
    scores = pd.DataFrame([[9, 6, 5], [4, 9, 3], [2, 1, 9]], list("ABC"), list("ABC"))
    measures = granger.evaluate(scores, [("A", "B"), ("B", "A")])
    assert (measures["aupr"], measures["auroc"]) == pytest.approx(((1 + 2 / 3) / 2, 7 / 8))
    with pytest.raises(ValueError, match="lack: Q"):
        granger.evaluate(scores, [("A", "Q")])
