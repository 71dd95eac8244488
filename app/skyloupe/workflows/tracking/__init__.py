"""Running and training trackers."""
