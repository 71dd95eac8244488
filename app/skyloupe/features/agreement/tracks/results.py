"""How far annotators' tracks agree, track by track and over a set of videos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

import numpy as np

from skyloupe.core.annotation import Instance
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.core.translation import tr
from skyloupe.features.agreement.tracks.passes import TrackPass
from skyloupe.metrics.averages import mean_of
from skyloupe.metrics.track_matching import Frame, TrackMatch, match_tracks
from skyloupe.project.sequences.video_annotation import VideoAnnotation
from skyloupe.project.sequences.video_document import VideoDocument
from skyloupe.reports.results import ComparisonResult, Figures


@dataclass(frozen=True, slots=True, eq=False)
class ComparedVideo:
    """One video, as one pair of annotators has it."""

    name: str
    passes: tuple[TrackPass, TrackPass]
    documents: tuple[VideoDocument, VideoDocument]
    frames: int  # that were compared
    one_only: int  # the frames that only one has looked at
    untouched: int  # the frames on which both still show the label file
    matches: list[TrackMatch]
    switches: int

    def item(self, match: TrackMatch) -> Figures:
        first, second = (
            document.video.tracks[track] if track else None
            for document, track in zip(self.documents, (match.first, match.second), strict=True)
        )
        return {
            "video": self.name,
            "first": self.passes[0].name,
            "second": self.passes[1].name,
            "first_track": first.number if first else None,
            "second_track": second.number if second else None,
            "iou": fmean(match.ious.values()),
            "outline_iou": mean_of(match.ious[frame] for frame in match.agreed),
            "frames": len(match.ious),
            "agreed_frames": len(match.agreed),
            "switch_frames": [frame + 1 for frame in match.switches],
            "worst_frame": match.worst_frame + 1,
            "class_differs": first.class_name != second.class_name if first and second else None,
        }


@dataclass(frozen=True, eq=False)
class TrackAgreement(ComparisonResult):
    passes: Sequence[TrackPass]
    videos: list[ComparedVideo]

    def tracks(self) -> list[tuple[ComparedVideo, TrackMatch]]:
        """The worst first."""
        found = ((video, match) for video in self.videos for match in video.matches)
        return sorted(found, key=lambda each: fmean(each[1].ious.values()))

    def items(self) -> list[Figures]:
        return [video.item(match) for video, match in self.tracks()]

    def summary(self) -> Figures:
        pairs = grouped((video.passes, video) for video in self.videos)
        by_video = grouped((video.name, video) for video in self.videos)
        return {
            **_summarise(self.videos),
            "annotators": [each.name for each in self.passes],
            "pairs": [
                {"first": a.name, "second": b.name, **_summarise(x)} for (a, b), x in pairs.items()
            ],
            "by_annotator": {each.name: self._of_annotator(each) for each in self.passes},
            "by": {"video": {name: _summarise(videos) for name, videos in by_video.items()}},
            "unfinished": len(self.unfinished),
            "failed": len(self.problems),
        }

    def _of_annotator(self, own: TrackPass) -> Figures:
        videos = [video for video in self.videos if own in video.passes]
        figures = _summarise(videos)
        others = (y.second if x.passes[0] is own else y.first for x in videos for y in x.matches)
        alone = sum(track is None for track in others)
        either = figures.pop("only_first") + figures.pop("only_second")
        return figures | {"only_annotator": alone, "only_others": either - alone}


def compare_tracks(
    passes: Sequence[TrackPass], on_progress: OnProgress | None = None
) -> TrackAgreement:
    if len(passes) < 2:
        raise SkyloupeError(tr("Comparing tracks needs the work of at least two annotators."))
    documents = {each: each.documents() for each in passes}
    if all(x.annotator is None and len(documents[x]) == 1 for x in passes):
        name = next(iter(documents[passes[0]]))  # single files are of one video, by any name
        documents = {x: {name: next(iter(y.values()))} for x, y in documents.items()}
    by_video = grouped((name, each) for each in passes for name in documents[each])
    videos, problems, unfinished = [], [], []
    for name, having in with_progress(by_video.items(), on_progress):
        usable = []
        for each in having:
            if problem := _problem_of(documents[each][name]):
                problems.append(str(problem))
            else:
                usable.append(each)
        if len(having) == 1:
            text = tr("{video}: annotated only by {annotator}")
            unfinished.append(text.format(video=name, annotator=having[0].name))
        for a, b in combinations(usable, 2):
            videos.append(_compare_video(name, (a, b), (documents[a][name], documents[b][name])))
    if not (videos or problems):
        names = ", ".join(each.name for each in passes)
        raise SkyloupeError(tr("No video is annotated by two of {names}.").format(names=names))
    notices = list(dict.fromkeys(x for each in passes for x in each.videos.notices))
    return TrackAgreement(list(dict.fromkeys(problems)), unfinished, notices, passes, videos)


def _problem_of(document: VideoDocument) -> SkyloupeError | None:
    document.video  # noqa: B018 - reading it may find a problem
    sequence = document.sequence
    return document.problem or (sequence.problem if sequence.is_unusable else None)


def _compare_video(
    name: str, passes: tuple[TrackPass, TrackPass], documents: tuple[VideoDocument, VideoDocument]
) -> ComparedVideo:
    first, second = (each.video for each in documents)
    seen = [set(np.flatnonzero(each.known_frames()).tolist()) for each in (first, second)]
    both, untouched = seen[0] & seen[1], set[int]()
    if (sequence := documents[0].sequence) is documents[1].sequence and sequence.recording.labels:
        start = passes[0].videos.unedited(sequence).video
        labelled = both.intersection(np.flatnonzero(start.known_frames()).tolist())
        untouched = {
            x for x in labelled if _shapes(start, x) == _shapes(first, x) == _shapes(second, x)
        }

    def frames() -> Iterator[Frame]:
        for frame in sorted(both - untouched):
            yield frame, first.at(frame).objects, second.at(frame).objects

    counts = len(both - untouched), len(seen[0] ^ seen[1]), len(untouched)
    return ComparedVideo(name, passes, documents, *counts, *match_tracks(frames()))


def _shapes(video: VideoAnnotation, frame: int) -> list[object]:
    objects: Sequence[Instance] = video.at(frame).objects
    return [(each.track, each.mask or each.bounds) for each in objects]


def _summarise(videos: Sequence[ComparedVideo]) -> Figures:
    """Each frame of each track has the same weight."""
    matches = [match for video in videos for match in video.matches]
    marks, agreed = sum(x.marks for x in matches), sum(len(x.agreed) for x in matches)
    return {
        "videos": len({video.name for video in videos if video.frames}),
        "frames": sum(video.frames for video in videos),
        "frames_of_one": sum(video.one_only for video in videos),
        "frames_untouched": sum(video.untouched for video in videos),
        "mean_iou": mean_of(value for match in matches for value in match.ious.values()),
        "mean_outline_iou": mean_of(x.ious[frame] for x in matches for frame in x.agreed),
        "idf1": 2 * agreed / marks if marks else None,
        "id_switches": sum(video.switches for video in videos),
        "matched": sum(bool(match.first and match.second) for match in matches),
        "only_first": sum(match.second is None for match in matches),
        "only_second": sum(match.first is None for match in matches),
        "class_differs": sum(bool(x.item(y)["class_differs"]) for x in videos for y in x.matches),
    }
