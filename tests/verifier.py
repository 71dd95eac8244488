from skyloupe.features.agreement.adjudication import Adjudication, read_verdicts
from skyloupe.features.agreement.inspection import inspect
from skyloupe.features.agreement.results import compare_layers
from skyloupe.features.comparison.opening import open_layers
from skyloupe.project.project import Project


class Verifier:
    """Opens a.png afresh, as after a restart. In `team`, the first case is the missed person."""

    def __init__(self, folder):
        self.project = Project(folder, annotator="pat")
        self.kim, self.lee = layers = open_layers(["kim", "lee"], self.project)
        self.result = compare_layers(layers, self.project)
        seen = inspect(self.result.images[0], layers)
        self.cases, self.work = seen.cases, Adjudication(self.project)
        self.document = self.work.document("a.png", seen.display.picture.fingerprint)

    def give(self, choice, *layers, case=None, note=""):
        case = None if case is None else self.cases[case]
        self.work.give(self.document, self.cases, choice, layers, case=case, note=note)

    @property
    def review_status(self):
        return read_verdicts(self.result, self.project)[self.result.images[0]][0]
