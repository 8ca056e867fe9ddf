"""`python -m benchmarks.wide`: a seeded sample of ordinary calls, sorted by their ratio to the fastest peer."""
