"""Returns the Tracks tab to where the user left each set of sequences."""

import os
from pathlib import Path

from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.gui.common.preferences import Preferences, VideoPlace
from skyloupe.gui.tracking.review_state import ReviewState
from skyloupe.gui.tracking.sources_panel import SourcesPanel
from skyloupe.gui.tracking.video_view import VideoView
from skyloupe.media.palettes import Colouring
from skyloupe.project.sequences.sequence_set import SequenceSet


class PlaceKeeper:
    def __init__(
        self, preferences: Preferences, state: ReviewState, sources: SourcesPanel, view: VideoView
    ) -> None:
        self._preferences, self._state = preferences, state
        self._sources, self._view = sources, view
        self._returning: VideoPlace | None = None  # until its set is first scored

    def last_set(self) -> Path | None:
        """The set that was opened last, if it can still be reached."""
        return next(filter(os.path.exists, self._sources.recent[:1]), None)

    def last_channel(self, path: Path) -> Channel | None:
        place = self._preferences.video_places.get(str(path.resolve()))
        return place.channel if place else None

    def remember(self) -> None:
        state, player = self._state, self._view.player
        if state.review and state.sequence and not self._returning:
            self._preferences.video_places[str(state.review.truth.path.resolve())] = VideoPlace(
                sequence=state.sequence.name,
                frame=player.wanted,
                tracker=str(state.tracker.folder) if state.tracker else None,
                protocol=state.review.rules.protocol,
                palette=player.look.palette,
                stretch=player.look.stretch,
                channel=state.review.truth.channel,
                pairing=state.pairing,
                any_length=state.review.rules.any_length,
            )

    def restore_choices(self, sequences: SequenceSet) -> None:
        """Call it before the set is scored. A set that is new keeps the present choices."""
        sources, key = self._sources, str(sequences.path.resolve())
        self._returning = place = self._preferences.video_places.get(key)
        sources.corrected.setChecked(True)
        if place:
            self._state.pairing, sources.any_length = place.pairing, place.any_length
            sources.protocols.setCurrentText(place.protocol)
            self._view.playback_bar.show_look(Colouring(place.palette, place.stretch))
            if place.tracker in (folders := [str(x) for x in sources.layers.sources]):
                sources.layers.set_current(folders.index(place.tracker))

    def restore_frame(self) -> None:
        """Call it once the set is scored, and its first sequence is opening."""
        place, self._returning = self._returning, None
        for sequence in self._state.project.sequences if self._state.project else ():
            if place and sequence.name == place.sequence:
                self._state.open(sequence)
                self._view.player.seek(place.frame)
