"""Other tools' annotation files. Each format is drawn by the rule of its own tool."""
