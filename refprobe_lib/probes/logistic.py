"""Logistic regression fitted to its optimum, so that no seed, rate or count of epochs bears on a score."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

PENALTIES = (1e4, 1e3, 1e2, 10, 1, 0.1)  # on half the squared weights, beside the summed loss
MOST_STEPS = 200

Examples = tuple[Any, np.ndarray]  # float32 features [rows, width], dense or sparse, and each row's class


def logistic_regression(train: Examples, dev: Examples, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights [width, classes] and biases. The penalty is eased for as long as the loss on dev falls."""
    features, truth = train
    rows = np.arange(len(truth))

    def parts(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        table = flat.reshape(-1, classes).astype(np.float32)
        return table[:-1], table[-1]

    def loss_and_gradient(flat: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
        weights, biases = parts(flat)
        logs = log_softmax(features @ weights + biases, axis=1)
        errors = np.exp(logs)
        errors[rows, truth] -= 1
        loss = penalty / 2 * np.square(weights, dtype=float).sum() - logs[rows, truth].sum(dtype=float)
        gradient = np.vstack([features.T @ errors + penalty * weights, errors.sum(0, dtype=float)])
        return loss / len(rows), gradient.ravel() / len(rows)

    best, least = np.zeros((features.shape[1] + 1) * classes), np.inf
    known = np.isin(dev[1], truth)  # a class that training lacks has no finite loss to go by
    for penalty in PENALTIES:
        options = {"maxiter": MOST_STEPS, "gtol": 1e-4, "ftol": 1e-6}
        found = minimize(loss_and_gradient, best, (penalty,), "L-BFGS-B", jac=True, options=options).x
        weights, biases = parts(found)
        loss = -log_softmax(dev[0] @ weights + biases, axis=1)[known, dev[1][known]].sum(dtype=float)
        if loss > least * 1.01:
            break
        best, least = found, min(loss, least)
    return parts(best)
