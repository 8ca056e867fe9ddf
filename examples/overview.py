"""Two classifiers on scikit-learn's breast cancer data, in three plots. Usage: python overview.py [picture.png]

The data is the Wisconsin Diagnostic Breast Cancer set of Wolberg, Street and Mangasarian.
"""

import sys

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import xpeval as xe

data = load_breast_cancer(as_frame=True)
X, malignant = data.data.iloc[:, :10], 1 - data.target
X_train, X_test, y_train, y_test = xe.train_test_split(X, malignant, test_size=0.5, stratify=malignant, random_state=0)
models = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "tree": DecisionTreeClassifier(max_depth=3, random_state=0),
}
scores = {name: model.fit(X_train, y_train).predict_proba(X_test)[:, 1] for name, model in models.items()}

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.7), layout="constrained")

xe.plot.roc(y_test, scores, band=True, random_state=0, ax=left)
left.set_title("How good is each model?")

report = xe.evaluate(y_test, scores, "roc_auc", random_state=0)
report.difference("roc_auc", "logistic", "tree").plot(middle)
middle.set_title("Is the difference real?")

xe.pawn_model(models["logistic"], X_test).plot(right)
right.set_title("Which inputs matter?")

figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "overview.png", dpi=110)
