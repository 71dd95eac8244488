"""Watches a training run, and may stop it as Ctrl+C would."""


class Quiet:
    def __init__(self, stop_at=None):
        self.stop_at, self.steps = stop_at, []

    def notice(self, text): ...

    def reading(self, done, total): ...

    def training(self, state):
        self.steps.append(state.step)
        if state.step == self.stop_at:
            raise KeyboardInterrupt
