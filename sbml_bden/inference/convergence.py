"""Whether Markov chains have run long enough (Vehtari et al. 2021, without the rank normalisation)."""

import numpy as np


def _halves(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, half : 2 * half]])


def _variances(chains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    length = chains.shape[1]
    within = chains.var(axis=1, ddof=1).mean(axis=0) + 1e-300
    return within, within * (length - 1) / length + chains.mean(axis=1).var(axis=0, ddof=1)


def r_hat(draws: np.ndarray) -> np.ndarray:
    """Split R-hat of (chain, draw, quantity)."""
    within, pooled = _variances(_halves(draws))
    return np.sqrt(pooled / within)


def effective_size(draws: np.ndarray) -> np.ndarray:
    """Of (chain, draw, quantity), with Geyer's initial monotone sequence."""
    chains = _halves(draws)
    count, length = chains.shape[:2]
    spectrum = np.fft.rfft(chains - chains.mean(axis=1, keepdims=True), 2 * length, axis=1)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2, axis=1)[:, :length].mean(axis=0) / length
    within, pooled = _variances(chains)
    correlation = 1 - (within - covariance) / pooled
    correlation[0] = 1.0
    pairs = correlation[: length - length % 2].reshape(length // 2, 2, -1).sum(axis=1)
    time = 2 * np.minimum.accumulate(pairs.clip(0), axis=0).sum(axis=0) - 1
    return count * length / np.maximum(time, 1.0)
