"""AUC and F1 with intervals, and a ranking of inputs, on the breast cancer data that scikit-learn ships.

The data is the Wisconsin Diagnostic Breast Cancer set of Wolberg, Street and Mangasarian.
"""

from importlib.util import find_spec

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import xpeval as xe

data = load_breast_cancer()
X, names, y = data.data[:, :10], list(data.feature_names[:10]), 1 - data.target  # 1 is malignant
model = make_pipeline(StandardScaler(), LogisticRegression())
scores = cross_val_predict(model, X, y, method="predict_proba")[:, 1]

if find_spec("torch"):
    import torch

    if torch.cuda.is_available():
        X, y, scores = (torch.as_tensor(array, device="cuda") for array in (X, y, scores))
elif find_spec("cupy"):
    import cupy

    if cupy.cuda.is_available():
        X, y, scores = map(cupy.asarray, (X, y, scores))

print(f"{len(y)} tumours, scored on {scores.device}", end="\n\n")
print(xe.bootstrap("roc_auc", y, scores, random_state=0), end="\n\n")
print(xe.bootstrap("f1", y, scores, threshold=0.5, random_state=0), end="\n\n")
print(xe.pawn(X, scores, names=names))
