"""Options that a direct call would ignore, though its caller expects another value from them.

Where one option goes to several metrics, as in an `Accumulator`, it may be meant for another, so these do not apply.
"""

from .._intake import Positive, Rows, encode_labels, listing, only_chooses, prepare
from .._states import ClassState, HitState


def refuse_some_labels(state: ClassState, rows: Rows) -> None:
    """For a metric of all the classes, to which `labels` can only say what they are."""
    if state.labels is None or (batch := state.arrange(rows)).truth.ndim == 2 or batch.one_hot is not None:
        return
    if batch.scores is not None:
        is_some = only_chooses(state.labels, batch.scores.n_classes)
    else:
        coded = encode_labels(batch := prepare(batch, state), [batch.truth])
        is_some = not {*coded.classes[coded.occurring(batch.weight)].tolist()} <= {*state.labels}
    if is_some:
        raise ValueError(
            f"labels={listing(state.labels)} leaves out a class, but {rows.metric} scores them all. Leave it out, or "
            "to score the rows of those classes pass sample_weight=np.isin(y_true, labels) instead."
        )


def refuse_one_class(state: ClassState, rows: Rows) -> None:
    """For a metric of all the columns of class scores, which sets no class against the rest."""
    if isinstance(state.pos_label, Positive):
        return
    if (scores := state.arrange(rows).scores) is not None and scores.n_classes > 2:
        raise ValueError(
            f"pos_label={state.pos_label!r} has no effect on {rows.metric} of {scores.n_classes} classes. Leave it "
            f"out. For that class against the rest, pass y_true == {state.pos_label!r} and its own column alone."
        )


def refuse_a_threshold(state: HitState, rows: Rows) -> None:
    if state.threshold is not None and state.top_k != 1:
        raise ValueError(f"threshold has no effect on {rows.metric} with k={state.top_k}. Leave it out, or pass k=1.")
