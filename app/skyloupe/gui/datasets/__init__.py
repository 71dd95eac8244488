"""The dialogs that build a dataset."""
