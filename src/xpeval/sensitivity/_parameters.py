"""The text of the parameters that several sensitivity functions take."""

PARAMETERS = """
model : callable or object
    Maps `(m, inputs)` to `(m,)` or `(m, outputs)`, or has `predict_proba`, `predict` or the method `response`.
X : array or data frame of shape (rows, inputs)
    The inputs. Columns may hold numbers, text or times.
y : array or data frame of shape (rows,) or (rows, outputs)
    The outputs for each row of `X`.
x0 : array of shape (inputs,), or a table of one row
    The point around which the inputs move.
bounds : list, dict or data frame
    For each input: a `(low, high)` pair, a SciPy distribution, a list of text or boolean levels, or a dict from
    level to probability. A dict gives them by name. A data frame's two rows are the lows and the highs, and the
    samples are then such frames.
names : sequence, optional
    A name for each input. The default is the column names or the keys of `bounds`, or else `x0`, `x1` and so on.
categorical : names, positions or a mask, optional
    Inputs whose numbers are labels, with no order.
input_groups : dict or list, optional
    Inputs that move together and share one result: a dict from a group's name to its inputs, or a list with each
    input's group. Inputs that a dict leaves out stand alone.
like : array or data frame, optional
    The samples take this array's library, device and float dtype, or are frames of this frame's library.
groups : array of shape (rows,), optional
    Labels of the sets of rows that depend on each other, such as runs or subjects. Without it, repeated points,
    Sobol and Morris designs and serial dependence are found from the data.
missing : {"raise", "drop"}
    What to do about failed runs, whose outputs are NaN or infinite. "drop" leaves out their whole blocks of rows.
statistic : {"median", "mean", "maximum"}
    The summary over the slices that ranks the inputs.
response : str, optional
    The name of the model's method to call.
pos_label : label, optional
    The class whose probability is the output, for a model with `predict_proba`.
batch_size : int, optional
    The most rows that the model gets at once.
output : name, optional
    The one output to draw. By default each has a panel.
top : int
    How many of the largest inputs to draw.
"""

SLICING = """
n_slices : int
    How many slices to cut each input into. One with no more distinct values gets a slice for each, as do text
    columns and those in `categorical`.
missing : {"raise", "slice"}
    What to do about an input's missing values. "slice" makes them one more slice.
"""
