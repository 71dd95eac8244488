"""The Agreement workspace: annotators, audits and verdicts."""
