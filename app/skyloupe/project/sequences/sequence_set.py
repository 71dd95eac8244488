"""A set of sequences, and the annotators' work on them."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.core.wording import first_and_more, joined
from skyloupe.formats import track_files
from skyloupe.formats.layouts.sequences import side_files
from skyloupe.formats.layouts.sequences.discovery import find_sequences
from skyloupe.formats.layouts.sequences.recording import (
    MAX_DEPTH,
    Channel,
    FoundSequence,
    SkipFolder,
    skip_none,
)
from skyloupe.formats.layouts.vocabulary import is_clutter
from skyloupe.media.folders import STORE_FOLDER
from skyloupe.media.output_guard import OutputGuard
from skyloupe.project.annotators import same_annotator
from skyloupe.project.saving import DocumentSet
from skyloupe.project.sequences.relinking import Attachment, ContentId, relink
from skyloupe.project.sequences.sequence import Sequence, clash_in
from skyloupe.project.sequences.track_index import VideoLink, track_paths
from skyloupe.project.sequences.video_document import VideoDocument
from skyloupe.project.sequences.video_passes import (
    annotators_of,
    only_pass,
    second_versions,
    unedited,
)
from skyloupe.project.store import Store
from skyloupe.project.stored_files import TRACKS


class SequenceSet(DocumentSet):
    """Opening one reads every label file, and no frames or annotations."""

    def __init__(
        self,
        path: Path,
        *,
        channel: Channel = Channel.THERMAL,
        project: Path | None = None,
        annotator: str | None = None,
        skip: SkipFolder = skip_none,
    ) -> None:
        """With no `annotator`, each video has the work of whoever has annotated it.

        Nothing is read in a subfolder that `skip` accepts.
        """
        found = find_sequences(path, skip)
        self.path, self.store = path, Store.open(path, project)
        self.annotator = annotator and self.store.aliases.annotator(annotator)
        self.channels = [x for x in Channel if any(x in each.recordings for each in found)]
        if channel is Channel.VISIBLE and channel not in self.channels:
            text = tr("{path}: no sequence here has visible labels or video")
            raise SkyloupeError(text.format(path=path))
        self.channel = channel if channel in self.channels else self.channels[0]
        self.files = [x for each in found for y in each.recordings.values() for x in y.paths]
        self.files += (unused := [x for each in found for x in each.unused])
        self._side_files, self._former_items = side_files.SideFiles(), set[tuple[Path, str]]()
        self._root = path if path.is_dir() else path.parent
        self._stores = self._find_stores(found, skip)
        self._notices: list[str] = []
        attached = [(x, self._attachment(x)) for x in found if self.channel in x.recordings]
        self._notices += relink([x for _, x in attached], self._stores, skip)
        attached = [(x, link) for x, link in attached if link.file or not x.is_extracted]
        self._notices += [each.notice for each, _ in attached if each.notice]
        self.layouts = sorted({each.layout for each, _ in attached} - {""})
        self._links = {
            self._read(each, x): VideoLink(x.store, x.item, x.content.get, x.file)
            for each, x in attached
        }
        self.sequences = list(self._links)
        self.files += self._side_files.read
        self._documents: dict[Sequence, VideoDocument] = {}
        self._notices += [x for link in self._links.values() for x in second_versions(link)]
        if others := [each.name for each in found if self.channel not in each.recordings]:
            text = (
                tr("Left out, having no thermal recording: {names}.")
                if self.channel is Channel.THERMAL
                else tr("Left out, having no visible recording: {names}.")
            )
            self._notices.append(text.format(names=joined(others)))
        if unused and path.is_dir():
            self._notices.append(
                tr("Not used, since a sequence has one video for each camera: {files}.").format(
                    files=first_and_more([str(each) for each in unused])
                )
            )

    @property
    def layout(self) -> str:
        """The benchmarks that are laid out as it is, if any."""
        return ", ".join(self.layouts)

    @property
    def notices(self) -> list[str]:
        return self._notices + [x for each in self.sequences if (x := self.held_back_notice(each))]

    def document(self, sequence: Sequence) -> VideoDocument:
        if sequence not in self._documents:
            link = self._links[sequence]
            made = (
                VideoDocument(sequence, link, self.annotator)
                if self.annotator
                else only_pass(sequence, link)
            )
            self._documents.setdefault(sequence, made)  # another thread may have been quicker
        return self._documents[sequence]

    def refresh(self, changed: Collection[str]) -> list[VideoDocument]:
        """Follows others' saves to some paths in the store. Returns what was read again."""
        for link in self._links.values():
            link.refresh(changed)
        return [each for each in self._open_documents() if each.refresh(changed)]

    def follow_aliases(self) -> None:
        super().follow_aliases()
        self.annotator = self.annotator and self.store.aliases.annotator(self.annotator)

    def saved_pass(self, sequence: Sequence, annotator: str) -> VideoDocument | None:
        """Anybody's work on a video as it is on disk, for reading. None if they have saved none."""
        link = self._links[sequence]
        has_work = any(same_annotator(annotator, name) for name in annotators_of(link))
        return VideoDocument(sequence, link, annotator) if has_work else None

    def passes(self, sequence: Sequence) -> list[VideoDocument]:
        """The annotator's work on a video or, if none was named, everybody's saved work."""
        if self.annotator:
            return [self.document(sequence)]
        link = self._links[sequence]
        return [VideoDocument(sequence, link, name) for name in annotators_of(link)]

    def unedited(self, sequence: Sequence) -> VideoDocument:
        return unedited(sequence, self._links[sequence])

    def held_back_notice(self, sequence: Sequence) -> str | None:
        link = self._links[sequence]
        if not sequence.held_back or link.id or self.document(sequence).unsaved:
            return None
        return tr(
            "{sequence} is not the video that was corrected under this name. "
            "Those corrections are kept, but not used."
        ).format(sequence=sequence.name)

    def annotators(self) -> list[str]:
        return sorted({name for link in self._links.values() for name in annotators_of(link)})

    def others_on(self, sequence: Sequence) -> list[str]:
        """Those who have annotated a video, unless this annotator has too."""
        names = annotators_of(self._links[sequence])
        return [] if self._is_among(names) else names

    def check_annotator(self) -> None:
        """Refuses a name that has no work here, which is most likely misspelled."""
        names = self.annotators()
        if not self._is_among(names):
            text = (
                tr("{path}: {name} has annotated no video. Choose from {names}.")
                if names
                else tr("{path}: {name} has annotated no video. Leave --annotator out.")
            )
            message = text.format(path=self.path, name=self.annotator, names=joined(names))
            raise SkyloupeError(message)

    def is_like(self, other: "SequenceSet") -> bool:
        """Whether it is the same set, read again."""
        return (self.path, self.channel) == (other.path, other.channel)

    def refuse_own_file(self, path: Path) -> None:
        """Refuses an output that would replace a video or the original labels, of either camera."""
        try:
            OutputGuard(self.files).check_not_input(path)
        except SkyloupeError as error:
            text = tr("{path}: part of the dataset, which is never changed. Choose another name.")
            raise SkyloupeError(text.format(path=path)) from error

    def _is_among(self, names: list[str]) -> bool:
        return not self.annotator or any(same_annotator(self.annotator, name) for name in names)

    def _open_documents(self) -> Iterable[VideoDocument]:
        return list(self._documents.values())

    def _find_stores(self, found: list[FoundSequence], skip: SkipFolder) -> list[Store]:
        """A part of the set that was corrected on its own goes on with the store made then."""
        root, places = self._root.resolve(), {self._resolved(each.place) for each in found}
        halves = {self._resolved(z) for x in found for y in x.recordings.values() for z in y.halves}
        folders = {folder for place in places | halves for folder in (place, *place.parents)}
        for name, subfolders, _ in os.walk(root) if self.path.is_dir() else ():
            folders.add(folder := Path(name))  # its videos may all have moved to other folders
            below = folder.relative_to(root)
            subfolders[:] = [
                x
                for x in (subfolders if len(below.parts) < MAX_DEPTH else ())
                if not (is_clutter(x) or x == STORE_FOLDER or folder / x in places)
                and not skip(self._root / below / x)
            ]
        inner = (x for x in folders if self.store.media in x.parents)
        return [
            *(
                Store(folder, folder / STORE_FOLDER)
                for folder in sorted(inner, reverse=True)
                if (folder / STORE_FOLDER / TRACKS).is_dir()
            ),
            self.store,
        ]

    def _resolved(self, place: Path) -> Path:
        """Links below the root are not followed."""
        return Path(os.path.normpath(self._root.resolve() / os.path.relpath(place, self._root)))

    def _attachment(self, found: FoundSequence) -> Attachment:
        """Work that was done on only the footage or only the labels stays where it is.

        Such a half was a sequence with one camera, which counts as thermal.
        """
        recording, channel = found.recordings[self.channel], self.channel
        halves = [(x, Channel.THERMAL) for x in recording.halves if x != found.place]
        places = [(found.place, channel), *halves, (self._root, channel)]
        items = [
            (store, (place.relative_to(store.media) / camera).as_posix())
            for place, camera in ((self._resolved(x), y) for x, y in places)
            for store in [x for x in self._stores if place.is_relative_to(x.media)][:1]
        ]
        unclaimed = (x for x in items[:-1] if (x[0].folder, x[1]) not in self._former_items)
        with_work = [x for x in dict.fromkeys(unclaimed) if track_paths(*x, None)[0].exists()]
        store, item = with_work[0] if with_work else items[0]
        for other in with_work[1:]:
            text = tr("{name}: only the work in {shown} is shown. More is kept in {other}.")
            shown, kept = track_paths(store, item, None)[0], track_paths(*other, None)[0]
            self._notices.append(text.format(name=found.name, shown=shown, other=kept))
        self._former_items.add((store.folder, item))
        return Attachment(store, item, ContentId(recording))

    def _read(self, found: FoundSequence, link: Attachment) -> Sequence:
        recording = found.recordings[self.channel]
        others = (
            x.labels for channel, x in found.recordings.items() if channel is not self.channel
        )
        sequence = Sequence(
            found.name,
            self.channel,
            recording,
            next(others, None),
            link.content,
            link.held_back,
            problem=clash_in(recording),
            layout=found.layout,
        )
        try:
            if path := recording.labels:
                labels = track_files.read_labels(path, recording.task, sequence.stated_length)
                labels = side_files.as_layout_means(labels, path, found.layout, recording.media)
                sequence.labels = self._side_files.with_absence(labels, path)
                sequence.attributes = labels.attributes
        except SkyloupeError as problem:
            sequence.problem = problem
        try:
            listed = self._side_files.attributes(found, recording.labels)
            sequence.attributes = listed or sequence.attributes
        except SkyloupeError as problem:
            text = tr("{problem}. It is left out of the attribute table.")
            self._notices.append(text.format(problem=problem))
        return sequence
