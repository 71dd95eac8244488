class ModelError(Exception):
    """Weights or a device cannot be used. The message is written for the user.

    The sentence is a literal, and its `{names}` are given apart, so that the app can translate it.
    """

    def __init__(self, sentence: str, /, **fields: object) -> None:
        super().__init__(sentence.format(**fields) if fields else sentence)
        self.sentence, self.fields = sentence, fields
