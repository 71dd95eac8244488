"""All Qt. Widgets turn input into edits and draw state."""
