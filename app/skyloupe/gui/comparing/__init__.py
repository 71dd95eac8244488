"""The widgets that the Masks and Agreement workspaces share."""
