"""Scoring findings against the truth: hit rules, the FROC curve, and its uncertainty."""
