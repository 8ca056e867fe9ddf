"""Seeded inputs. Those of the main jobs are the package's own."""

from xpeval._benchmark.data import class_logits, class_scores, labels, scores, values

__all__ = ["class_logits", "class_scores", "labels", "scores", "values"]
