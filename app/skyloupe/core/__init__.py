"""Values and edits. Nothing here knows of files' formats, models or widgets."""
