from itertools import product

import numpy as np
from scipy.special import softmax

from granger.sampler import sample_models


def test_sampler_matches_enumeration_of_all_models():
    rng = np.random.default_rng(0)
    columns = rng.standard_normal((6, 25))
    columns[1] = columns[0] + 0.2 * columns[1]
    columns[2] = columns[0] + 0.4 * columns[2]
    response = columns[0] - 0.5 * columns[4] + rng.standard_normal(25)
    ridge, log_odds = np.array([1, 2, 1, 3, 1, 1, 0.5]), rng.normal(-1, 0.5, 6)
    group, entry = np.array([0, 0, 1, 1, 2, 3]), np.array([-1.0, 0.5, 0.0, -0.3])

    models = np.array([model for model in product([False, True], repeat=6) if sum(model) <= 4])
    log_weights, means = [], np.zeros(models.shape)
    for model, mean in zip(models, means, strict=True):
        covariance = np.eye(25) + columns[model].T / ridge[:-1][model] @ columns[model]
        solved = np.linalg.solve(covariance, response)
        mean[model] = columns[model] @ solved / ridge[:-1][model]
        evidence = -np.linalg.slogdet(covariance)[1] / 2 - 20 / 2 * np.log(response @ solved + ridge[-1])
        log_weights.append(evidence + log_odds[model].sum() + entry[np.unique(group[model])].sum())
    weights = softmax(log_weights)

    data, start = np.vstack([columns, response]), np.array([5, -1, 3, -1])
    share, mean = sample_models(data, ridge, 20.0, log_odds, group, entry, start, rng.random((40_000, 4)))
    exact = [weights @ models[:, group == each].any(axis=1) for each in range(4)]
    np.testing.assert_allclose(np.bincount(group, share), exact, atol=0.01)
    np.testing.assert_allclose(mean, weights @ means, atol=0.01)
