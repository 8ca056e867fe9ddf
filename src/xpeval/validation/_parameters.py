"""The docstring entries that this package's functions share."""

PARAMETERS = """
model : estimator, class or callable
    An estimator with `fit` and `predict`, its class, a function of no arguments that builds one, or a function
    `fit_predict(X_train, y_train, X_test)`. Each fit starts from a new, untrained model.
X : array, data frame, sparse matrix or list of n rows
    The features. They reach the model in the form in which they came.
y : array of shape (n, ...)
    The true labels or values.
metric : str or callable
    A scalar metric, by name or as a function.
cv : int, splitter or iterable of pairs, optional
    A splitter, ours or scikit-learn's, pairs of training and test indices, or a number of folds, 10 by default. Those
    folds are shuffled, and stratified for class labels. Rows with a time index need a splitter.
groups : array of shape (n,), optional
    A label for each row, such as its patient. No group is on both sides of a split, nor of one inside the model.
higher_is_better : bool, optional
    Needed only for a metric that does not declare its direction, such as a plain function.
n_jobs : int, optional
    How many fits run at once, as in joblib.
n_repeats : int
    How many times to split anew.
stratify : bool
    Whether to keep each class's share, of the labels `y` that `split` gets.
**options
    Keywords for the metrics that take them, such as `pos_label=`. `query=` and `event=` are split with the rows.
"""
