import pytest


class CountingSam:
    def __init__(self, engine):
        self._engine, self.windows = engine, set()

    def segment(self, request, stop=None):
        self.windows.add(request.embedding_key)
        return self._engine.segment(request, stop)


@pytest.fixture
def sam(engine):
    """The real SAM, which notes the windows that it is asked about."""
    return CountingSam(engine)
