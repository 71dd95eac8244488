from .api import (
    agree,
    carry,
    check_masks,
    doctor,
    read_annotations,
    read_mask,
    score_masks,
    score_tracks,
)
from .core.annotation import Annotation, Instance, Status
from .core.box import Box
from .core.errors import SkyloupeError
from .core.mask import Mask
from .core.tracking import Estimate, Tracker
from .features.agreement.audit_calls import (
    close_audit,
    hand_in_audit,
    import_audit,
    list_audits,
    pack_audit,
    score_audit,
    start_audit,
    unpack_audit,
)
from .features.agreement.verifier import Verifier
from .features.datasets.calls import convert, export, frames, split, stats
from .features.datasets.correcting import start_correction
from .features.detection.calls import Predictor, predict
from .features.loupe.calls import Sam, find, segment
from .features.mask_eval.arrays import measure_mask
from .features.mask_eval.figure_calls import figure_masks
from .features.models import models
from .features.team.calls import assign, import_team_work, pack_team_work, team_status
from .features.team.settings_calls import (
    read_guideline,
    rename_annotator,
    rename_class,
    write_guideline,
)
from .features.tracking.arrays import measure_track
from .features.tracking.calls import track
from .features.tracking.figure_calls import figure_tracks
from .features.training.calls import train_comparison, train_segmenter, train_tracker
from .metrics.masks import iou

__all__ = [
    "Annotation",
    "Box",
    "Estimate",
    "Instance",
    "Mask",
    "Predictor",
    "Sam",
    "SkyloupeError",
    "Status",
    "Tracker",
    "Verifier",
    "agree",
    "assign",
    "carry",
    "check_masks",
    "close_audit",
    "convert",
    "doctor",
    "export",
    "figure_masks",
    "figure_tracks",
    "find",
    "frames",
    "hand_in_audit",
    "import_audit",
    "import_team_work",
    "iou",
    "list_audits",
    "measure_mask",
    "measure_track",
    "models",
    "pack_audit",
    "pack_team_work",
    "predict",
    "read_annotations",
    "read_guideline",
    "read_mask",
    "rename_annotator",
    "rename_class",
    "score_audit",
    "score_masks",
    "score_tracks",
    "segment",
    "split",
    "start_audit",
    "start_correction",
    "stats",
    "team_status",
    "track",
    "train_comparison",
    "train_segmenter",
    "train_tracker",
    "unpack_audit",
    "write_guideline",
]
