"""Small learners in array API code, and data for them."""

import numpy as np
from array_api_compat import array_namespace


def blobs(n=90, n_classes=2, seed=0):
    """Features that are exact in float32."""
    y = np.arange(n) % n_classes
    return np.round((np.random.default_rng(seed).normal(size=(n, 3)) + np.eye(n_classes, 3)[y] * 1.5) * 64) / 64, y


def nearest(X_train, y_train, X_test):
    xp = array_namespace(X_train)
    distance = xp.sum((X_test[:, None, :] - X_train[None, :, :]) ** 2, axis=-1)
    return xp.take(y_train, xp.argmin(distance, axis=1), axis=0)


def least_squares(X_train, y_train, X_test):
    xp = array_namespace(X_train)
    return X_test @ xp.linalg.solve(X_train.T @ X_train, X_train.T @ y_train)


def given(X_train, y_train, X_test):
    """The features are the predictions."""
    return X_test
