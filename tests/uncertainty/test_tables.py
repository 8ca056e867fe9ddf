import pytest

import xpeval as xe
from tests.cases import data
from xpeval._display import p_clause, p_text


def report(metrics=("roc_auc",)):
    y, s = data("binary-scores")
    return xe.evaluate(y, {"A": s, "B ≥ 2": 1 - s}, metrics, by=["x", "y"] * 60, n_resamples=50, random_state=0)


def test_p_values_as_journals_print_them():
    texts = [p_text(p) for p in (0, 0.00099, 0.001, 0.0432, 0.04996, 0.05, 1, float("nan"))]
    assert texts == ["<0.001", "<0.001", "0.001", "0.043", "0.0499", "0.050", "1.000", "NaN"]
    assert (p_clause(1e-9), p_clause(0.25)) == ("p < 0.001", "p = 0.250")


def test_latex_has_a_caption_and_booktabs_rules():
    latex = report().to_latex(caption="AUC & 95% intervals", label="tab:auc")
    assert latex.startswith(r"\begin{table}")
    assert r"\caption{AUC \& 95\% intervals}\label{tab:auc}" in latex
    assert [latex.count(f"\\{rule}") for rule in ("toprule", "midrule", "bottomrule", "addlinespace")] == [1, 1, 1, 2]
    assert r"B $\geq$ 2" in latex
    assert "$-$0." in report().gaps().to_latex()
    with pytest.raises(ValueError, match="label="):
        report().to_latex(label="a}b")


def test_latex_without_a_package_or_a_float():
    latex = report().to_latex(caption=False, booktabs=False)
    assert latex.startswith(r"\begin{tabular}")
    assert latex.count(r"\hline") == 3
    assert "rule" not in latex


def test_a_wide_table_puts_its_intervals_under_their_estimates():
    wide = report(["roc_auc", "average_precision", "brier", "ks_statistic"])
    first, second = wide.to_latex(digits=2).split(r"\midrule")[1].splitlines()[1:3]
    cell = wide.get("roc_auc", "A")
    assert first.split("&")[4].strip() == f"{cell.estimate:.2f}"
    assert second.split("&")[4].strip() == f"({cell.low:.2f}, {cell.high:.2f})"
