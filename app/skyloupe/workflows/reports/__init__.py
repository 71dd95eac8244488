"""Results as charts, crops and self-contained HTML."""
