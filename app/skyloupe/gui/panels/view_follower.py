"""Keeps a zoomed view on the same person, or the same ground, from frame to frame."""

import math
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from skyloupe.core.annotation import Instance
from skyloupe.core.drawing import Point
from skyloupe.core.view import View
from skyloupe.gui.canvas.canvas import Canvas
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.editor.flight_frame import CameraMotion, FlightFrame
from skyloupe.gui.editor.picture_editor import PictureEditor
from skyloupe.metrics.camera import Motion


@dataclass(frozen=True, slots=True)
class _Anchor:
    """What the user was looking at."""

    frame: FlightFrame
    view: View
    point: Point
    track: str | None


class ViewFollower(QObject):
    """A tracked person is found at once, and the ground a moment later, in the background.

    If the user has clicked, edited, zoomed or panned by then, the view stays where it is.
    """

    proposal_found = Signal(Instance)  # of the followed person, on the new frame

    def __init__(self, editor: PictureEditor, canvas: Canvas, camera: CameraMotion) -> None:
        super().__init__(editor)
        self.fits_when_lost = False  # shows the whole frame, if the ground is not found in it
        self.busy = False
        self._editor, self._canvas, self._camera = editor, canvas, camera
        self._anchor: _Anchor | None = None
        self._placed: View | None = None  # the view that it has set, until the user starts work
        self._as_loaded = editor.annotation
        self._job = LatestJob(self)
        editor.leaving.connect(self._hold)
        canvas.pressed.connect(self._let_go)
        editor.edited.connect(self._follow_edit)

    def follow(self) -> None:
        """Call it when a new picture has been loaded."""
        anchor, frame = self._anchor, self._editor.flight_frame()
        self._job.cancel()
        self.busy = False
        if not (anchor and frame and frame.flight == anchor.frame.flight) or self._canvas.is_held:
            self._anchor = self._placed = None
            return
        annotation = self._as_loaded = self._editor.annotation
        same = (x for x in (*annotation.objects, *annotation.proposals) if x.track == anchor.track)
        if anchor.track and (person := next(same, None)):
            self._look(anchor, _centre_of(person))
            if person in annotation.proposals:
                self.proposal_found.emit(person)
            return
        self._look(anchor, anchor.point)
        self.busy = True
        self._job.submit(
            lambda _: self._camera.between(anchor.frame, frame),
            lambda motion: self._follow_ground(anchor, motion),
            lambda _: self._follow_ground(anchor, None),
        )

    @property
    def _is_untouched(self) -> bool:
        view, placed = self._canvas.view, self._placed
        # The size is left out, since a panel that appears changes it too.
        is_kept = placed is not None and (view.centre, view.zoom) == (placed.centre, placed.zoom)
        return is_kept and not self._canvas.is_held

    def _let_go(self) -> None:
        self._placed = None

    def _follow_edit(self) -> None:
        if self._editor.annotation != self._as_loaded:  # and not SAM's late mask of the last frame
            self._let_go()

    def _hold(self) -> None:
        editor, view = self._editor, self._canvas.view
        if editor.document is None or (self.busy and self._is_untouched):
            return  # the user has stepped on before the view was placed, so the anchor stays
        track = self._anchor.track if self._anchor else None
        frame, self._anchor = editor.flight_frame(), None
        if not (frame and editor.display) or self._canvas.fitted:
            return
        if view.zoom <= view.zoom_to_fit(editor.display.picture.frame):
            return
        if person := self._followed(track):
            self._anchor = _Anchor(frame, view, _centre_of(person), person.track)
        else:  # a person who is hidden for some frames is taken up again
            self._anchor = _Anchor(frame, view, view.centre, track if self._is_untouched else None)

    def _followed(self, track: str | None) -> Instance | None:
        """Of the people in view: the selected one, the one followed so far, or the middle one."""
        editor, view = self._editor, self._canvas.view
        people = (*editor.annotation.objects, *editor.annotation.proposals)
        return min(
            (each for each in people if view.screen_box(each.box)),
            key=lambda each: (
                each not in editor.chosen,
                not (track and each.track == track),
                math.dist(_centre_of(each), view.centre),
            ),
            default=None,
        )

    def _follow_ground(self, anchor: _Anchor, motion: Motion | None) -> None:
        self.busy = False
        if not self._is_untouched:
            return
        if motion and motion.frame.contains(*map(int, point := motion.move_point(anchor.point))):
            self._look(anchor, point)
        elif self.fits_when_lost:
            self._canvas.fit()

    def _look(self, anchor: _Anchor, point: Point) -> None:
        """Puts the point where the anchor's was on the screen."""
        (x, y), (old_x, old_y) = anchor.view.centre, anchor.point
        self._canvas.look_at((x + point[0] - old_x, y + point[1] - old_y), anchor.view.zoom)
        self._placed = self._canvas.view


def _centre_of(instance: Instance) -> Point:
    x, y, width, height = instance.bounds
    return x + width / 2, y + height / 2
