"""The likely cause of a failure: evidence from the labels and the frames, and its weighing."""
