"""Agreement between annotators, blind audits, and the verdicts that settle differences."""
