"""`skyloupe carry`: a mask for every frame of the flights that have one on some frame."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import remove
from skyloupe.core.progress import OnProgress
from skyloupe.features.propagation import carried_file
from skyloupe.features.propagation.batch_results import CarriedFrame, CarriedFrames
from skyloupe.features.propagation.carried_file import People
from skyloupe.features.propagation.carrier import Carrier
from skyloupe.features.propagation.stretches import Step, Stretch, plan_carrying
from skyloupe.inference.sam.engine import LazySam, prepare_sam
from skyloupe.inference.sam.weights import DEFAULT_MODEL, identity_of
from skyloupe.inference.workload import ModelWorkload
from skyloupe.media.display import Display
from skyloupe.media.picture import Picture, read_picture, sha256_of
from skyloupe.workers.config import HERE, Workers
from skyloupe.workers.workload import MEGABYTE, image_pixels, model_threads


@dataclass(frozen=True, slots=True)
class _Job:
    stretch: Stretch
    digests: list[str]  # of the inputs of each step
    done: dict[Step, People]  # by an earlier run

    @property
    def waiting(self) -> list[Step]:
        return [step for step in self.stretch.steps if step not in self.done]

    def give_up(self, cause: str) -> list[CarriedFrame]:
        return [
            CarriedFrame(self.stretch, x, self.done[x], is_kept=True)
            if x in self.done
            else CarriedFrame(self.stretch, x, problem=f"{self.stretch.image}: {cause}")
            for x in self.stretch.steps
        ]


def carry_masks(
    images: Path,
    masks: Path,
    output: Path,
    *,
    project: Path | None = None,
    model: str = DEFAULT_MODEL,
    device: str | None = None,
    force: bool = False,
    on_progress: OnProgress | None = None,
    on_export: OnProgress | None = None,
    workers: Workers = HERE,
) -> CarriedFrames:
    """Writes a file for each frame. A bad frame is reported in its result, and stops no other."""
    plan = plan_carrying(images, masks, output, project)
    identity = identity_of(model) if plan.stretches else ""  # it may hash the weights
    jobs = [_job_of(stretch, identity) for stretch in plan.stretches]
    outdated = plan.outdated + [x.target for job in jobs for x in job.waiting if x.target.exists()]
    if outdated and not force:
        raise SkyloupeError(
            f"{outdated[0]}: already there, and not made from these frames, these masks and this "
            "model. Add --force to replace it."
        )
    if force:
        jobs = [_Job(job.stretch, job.digests, {}) for job in jobs]
    if any(job.waiting for job in jobs) and not workers.scheduler:
        prepare_sam(model, device, on_export)
    # All at once, or a run that is stopped could not be resumed.
    for path in (*plan.outdated, *(step.target for job in jobs for step in job.waiting)):
        remove(path, patient=True)
    workload = ModelWorkload(
        items=len(jobs),
        seconds=sum(len(job.waiting) * len(job.stretch.people) for job in jobs),
        memory=1400 * MEGABYTE + 40 * image_pixels(plan.images)[1],
        reads=[images, Path(model)],
        writes=output,
        threads=model_threads(len(jobs)),
        device=device,
    )
    frames, total, done = list[CarriedFrame](), sum(len(x.digests) for x in jobs), count(1)
    report = on_progress or (lambda *_: None)
    report(0, total)
    with workers.start(LazySam(model, device), workload) as executor:
        on_frame = (lambda: report(next(done), total)) if executor.is_here else None
        for results in executor.map(partial(_carry, on_frame=on_frame), jobs, _Job.give_up):
            frames += results
            report(len(frames), total)
    return CarriedFrames.of(plan, frames, images, output)


def _job_of(stretch: Stretch, model: str) -> _Job:
    digest = hashlib.sha256(repr([model, *map(sha256_of, (stretch.image, stretch.mask))]).encode())
    job = _Job(stretch, [], {})
    for step in stretch.steps:
        with suppress(SkyloupeError):  # reported when its turn comes
            digest.update(sha256_of(step.image).encode())
        job.digests.append(digest.hexdigest())
        if (people := carried_file.read(step.target, job.digests[-1])) is not None:
            job.done[step] = people
    return job


def _carry(sam: LazySam, job: _Job, on_frame: Callable[[], None] | None) -> list[CarriedFrame]:
    stretch = job.stretch
    if not job.waiting:
        return job.give_up("")
    try:
        first = read_picture(stretch.image)
    except SkyloupeError as problem:
        return job.give_up(str(problem).removeprefix(f"{stretch.image}: "))
    carrier, frames = Carrier(sam.engine), []
    carrier.advance(Display(first), {str(x): y for x, y in enumerate(stretch.people, start=1)})
    for frame in _frames_of(job, carrier, first):
        frames.append(frame)
        if on_frame:
            on_frame()
    return frames


def _frames_of(job: _Job, carrier: Carrier, first: Picture) -> Iterator[CarriedFrame]:
    stretch = job.stretch
    for step, digest in zip(stretch.steps, job.digests, strict=True):
        try:
            picture = read_picture(step.image)
            if picture.frame != first.frame:
                raise SkyloupeError(f"{step.image}: its size differs from that of the other frames")
        except SkyloupeError as problem:
            yield CarriedFrame(stretch, step, problem=str(problem))
            continue
        if stretch.must_overlap and not carrier.overlaps(picture):
            return
        if (people := job.done.get(step)) is None:
            results = carrier.advance(Display(picture))
            people = carried_file.write(step.target, results, picture.frame, digest)
        else:
            seen = {track: x for track, each in people.items() if (x := each.to_sighting())}
            carrier.replay(Display(picture), seen)
        yield CarriedFrame(stretch, step, people, is_kept=step in job.done)
