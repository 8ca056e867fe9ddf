"""From a data frame of patients with several visits each, to a table and a figure for a paper.

    python examples/clinical_report.py [FOLDER]

The data is made up. Model B is better than model A, and both are noisier at the southern site.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import xpeval as xe

rng = np.random.default_rng(0)
patients = pd.DataFrame(
    {
        "sex": rng.choice(["female", "male"], 800),
        "site": rng.choice(["north", "south", None], 800, p=[0.55, 0.37, 0.08]),
        "frailty": rng.normal(size=800),
    }
)
visits = patients.loc[patients.index.repeat(rng.integers(1, 6, 800))].reset_index(names="patient")
risk = 1.5 * visits.frailty + rng.normal(size=len(visits)) - 1.5
visits["event"] = rng.random(len(visits)) < 1 / (1 + np.exp(-risk))
for model, noise in [("A", 1.6), ("B", 0.7)]:
    seen = risk + noise * np.where(visits.site == "south", 1.7, 1) * rng.normal(size=len(visits))
    visits[model] = 1 / (1 + np.exp(1.1 - (seen + 1.5) / (1 + noise**2 / 2)))

models = {"A": visits.A, "B": visits.B}
design = {"groups": visits.patient, "random_state": 0}
metrics = {"AUC": "roc_auc", "Sensitivity": "recall", "Specificity": "specificity", "ECE": "ece"}
report = xe.evaluate(visits.event, models, metrics, threshold=0.3, by=visits.site, **design)
print(report, report.difference("AUC", "B", "A"), report.gap("AUC", "north", "south", model="B"), sep="\n\n")

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
(folder / "table.tex").write_text(report.to_latex(caption="Performance by site", label="tab:performance"))

figure, (left, right) = plt.subplots(1, 2, figsize=(9.5, 4.5), layout="constrained")
xe.plot.roc(visits.event, models, band=True, threshold=0.3, ax=left, **design)
report.plot(right, metric="AUC")
figure.savefig(folder / "clinical_report.png", dpi=110)
