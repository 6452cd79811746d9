"""Months of logs to a short list of problems.

`sifting` reads one file, anywhere, into `stories`: for each writer in each log, its runs and episodes of trouble, with
one excerpt for each shape of trouble. `verdicts` diagnoses those excerpts, `incidents` joins the stories across
rotations and decides what counts, and `groups` sums it up. `analysis` runs these steps.
"""
