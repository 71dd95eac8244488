"""The picture that is being edited, and the state of its saving."""
