"""10-fold cross-validation of a 5-nearest-neighbour classifier, and what its out-of-fold scores show.

Needs scikit-learn, for the model and the data.
"""

from sklearn.datasets import load_breast_cancer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import xpeval as xe

X, benign = load_breast_cancer(return_X_y=True)
y = 1 - benign  # malignant is the class to find
model = make_pipeline(StandardScaler(), KNeighborsClassifier(n_neighbors=5))

cv = xe.cross_validate(model, X, y, metrics=["accuracy", "f1", "roc_auc"], cv=10)
print(cv)

print("\nConfusion matrix, with a row for each true class")
print(xe.confusion_matrix(y, cv.predictions))

score = cv.y_score[:, 1]
print("\nPrecision-recall curve\nthreshold  precision  recall")
for precision, recall, threshold in zip(*xe.precision_recall_curve(y, score), strict=False):
    print(f"{threshold:9.1f}  {precision:9.3f}  {recall:6.3f}")

print("\nROC curve\nthreshold    FPR    TPR")
for fpr, tpr, threshold in zip(*xe.roc_curve(y, score), strict=True):
    print(f"{threshold:9.1f}  {fpr:5.3f}  {tpr:5.3f}")

print(f"\nAUC {xe.roc_auc_score(y, score):.3f}, average precision {xe.average_precision_score(y, score):.3f}")
