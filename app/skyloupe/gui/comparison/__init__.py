"""The widgets that show results and compare masks."""
