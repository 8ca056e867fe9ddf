"""Which inputs drive a boosted model of diabetes progression? Needs scikit-learn and pandas."""

from sklearn.datasets import load_diabetes
from sklearn.ensemble import HistGradientBoostingRegressor

import xpeval as xe

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
X["sex"] = X["sex"] == 2
model = HistGradientBoostingRegressor(max_depth=3, random_state=0).fit(X, y)

print("From the data as it is. An input also gets credit for those that it is correlated with.")
print(xe.pawn(X, model.predict(X), n_slices=5, n_resamples=1000, random_state=0))

print("\nFrom the model, with one input fixed at a time.")
print(xe.pawn_model(model, X))
