"""A small project of flights, for the tests of a team."""

from skyloupe.project.assignments import Assignments
from skyloupe.project.project import Project
from tests.support import noise_image


def frames(flight, *numbers):
    return [f"{flight}_{number:03}.png" for number in numbers]


def write_flights(root, **lengths):
    """The frames are numbered 10, 20 and so on, so that more can come between them."""
    for flight, length in lengths.items():
        add_frames(root, flight, *range(10, 10 * length + 1, 10))
    return root


def add_frames(root, flight, *numbers):
    for item in frames(flight, *numbers):
        noise_image(root / item, seed=list(item.encode()))


def assignments_of(root):
    project = Project(root, annotator="pat")
    return Assignments(project.store, project.flights.read())


def assign(root, items, *people):
    assignments_of(root).change(dict.fromkeys(items, people), "pat")


def assignees(root):
    assignments = assignments_of(root)
    return {x: "+".join(assignments.of(x)) for x in Project(root).items}
