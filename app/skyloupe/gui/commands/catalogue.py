"""Every command of the window, declared once. Menus, buttons and the key sheet follow it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from skyloupe.core.translation import tr, tr_in, translatable


@dataclass(frozen=True, slots=True)
class Command:
    """A command, in English. The window shows `title` and `button_text`, which are translated."""

    name: str
    text: str
    keys: tuple[str, ...] = ()
    icon: str | None = None  # a name in Material Design Icons 6
    short: str | None = None  # the label on a button
    checkable: bool = False
    repeats: bool = False  # while its key is held

    @property
    def title(self) -> str:
        return tr_in("command", self.text)

    @property
    def button_text(self) -> str:
        return tr_in("button", self.short) if self.short else self.title

    def translatable_texts(self) -> Iterator[tuple[str, str]]:
        """Each text with its context, for the translations' catalogue."""
        yield "command", self.text
        if self.short:
            yield "button", self.short


TAKE_KEYS = {"A": "1", "B": "2", "C": "6", "D": "7", "E": "8", "F": "9"}

# Each menu is a list of groups. The keys follow ISAT, which most users come from.
MENUS: dict[str, list[list[Command]]] = {
    translatable("&File"): [
        [
            Command("open_folder", "Open folder…", ("Ctrl+O",), "folder-open-outline"),
            Command("open_image", "Open image…", ("Ctrl+Shift+O",), "image-outline"),
            Command("open_video", "Open video…", icon="video-outline"),
            Command("open_labels", "Open a COCO or CVAT file…", icon="code-json"),
            Command("open_package", "Open a package…", icon="package-variant"),
            Command("recent", "Recent projects", icon="history"),
            Command("demo", "Open the demo", icon="pine-tree"),
        ],
        [
            Command("references", "Choose reference masks…", icon="compare", short="Choose…"),
            Command("save_elsewhere", "Save the project elsewhere…", icon="content-save-move"),
        ],
        [Command("annotator", "Change annotator…", icon="account-outline")],
        [Command("quit", "Quit", ("Ctrl+Q",))],
    ],
    translatable("&Edit"): [
        [
            Command("undo", "Undo", ("Ctrl+Z",), "undo", "Undo", repeats=True),
            Command("redo", "Redo", ("Ctrl+Shift+Z", "Ctrl+Y"), "redo", "Redo", repeats=True),
        ],
        [
            Command("accept", "Accept the mask or proposal", ("E", "Return", "Enter"), "check"),
            Command("cancel", "Cancel, or deselect", ("Esc",), "close"),
            Command("next_candidate", "Next candidate, person or track", ("Tab",)),
            Command("previous_candidate", "Previous candidate, person or track", ("Shift+Tab",)),
        ],
        [
            Command("refine", "Refine with SAM", ("R",), "auto-fix", "Refine"),
            Command("fill_holes", "Fill holes", ("H",), "format-color-fill", "Fill"),
            Command("remove_specks", "Remove specks", ("K",), "broom", "Specks"),
            Command("merge", "Merge instances", ("M",), "set-all", "Merge"),
            Command(
                "delete",
                "Delete, or reject the proposal",
                ("Del", "Backspace"),
                "delete-outline",
                "Delete",
            ),
            Command("select_all", "Select all instances", ("Ctrl+A",)),
        ],
        [
            Command("add_class", "Add a class…", icon="plus", short="Class"),
            Command("add_attribute", "Add an attribute…", icon="plus", short="Attribute"),
            Command("rename_class", "Rename or merge a class…", icon="rename-outline"),
            Command(
                "rename_annotator", "Rename or merge an annotator…", icon="account-edit-outline"
            ),
            Command(
                "guideline", "Edit the guideline…", icon="text-box-edit-outline", short="Edit…"
            ),
        ],
    ],
    translatable("&Tools"): [
        [
            Command("points", "SAM points", ("Q",), "cursor-default-click-outline", "Points", True),
            Command("box", "SAM box", ("W",), "vector-rectangle", "Box", True),
            Command("brush", "Brush", ("B",), "brush", "Brush", True),
            Command("eraser", "Eraser", ("X",), "eraser", "Eraser", True),
            Command("polygon", "Add a polygon", ("C",), "vector-polygon", "Polygon", True),
            Command("cut", "Cut out a polygon", ("Shift+C",), "content-cut", "Cut", True),
            Command(
                "draw_box",
                "Draw or fix a box",
                ("Shift+W",),
                "vector-square-edit",
                "Draw box",
                True,
            ),
            Command("select", "Select instances", ("S",), "cursor-default-outline", "Select", True),
        ],
        [
            Command("smaller_brush", "Smaller brush", ("[",), repeats=True),
            Command("larger_brush", "Larger brush", ("]",), repeats=True),
        ],
        [
            Command("hover_preview", "Preview where the cursor rests", checkable=True),
            Command("model", "SAM model", icon="chip"),
        ],
    ],
    translatable("&Image"): [
        [
            Command(
                "previous_image",
                "Previous image or frame",
                ("A", "Left"),
                "chevron-left",
                repeats=True,
            ),
            Command(
                "next_image", "Next image or frame", ("D", "Right"), "chevron-right", repeats=True
            ),
            Command("next_unfinished", "Next unfinished image, or failure", ("N",)),
            Command("previous_unfinished", "Previous unfinished image, or failure", ("Shift+N",)),
        ],
        [
            Command("finish", "Finish, and go to the next", ("Shift+D",), "check-all"),
            Command("reopen", "Mark as unfinished", icon="lock-open-outline", short="Reopen"),
        ],
        [
            Command(
                "set_attribute",
                "Set an attribute for many images…",
                (),
                "tag-multiple-outline",
                "Set for many…",
            ),
            Command(
                "make_flight", "Make several images one flight…", (), "quadcopter", "Make a flight…"
            ),
        ],
        [
            Command("carry", "Carry the people forward", ("Shift+E",), "fast-forward", "Carry"),
            Command("carry_back", "Carry the people back", ("Ctrl+E",), "rewind", "Carry back"),
            Command("stop_carrying", "Stop carrying", ("Shift+Esc",), "stop"),
            Command("review", "Review what was carried, or go back", ("Shift+G",), "view-grid"),
        ],
    ],
    translatable("Data&set"): [
        [
            Command("frames", "Take frames from a video…", icon="filmstrip"),
            Command("import_folder", "Import annotations from a folder…", icon="import"),
            Command("import_file", "Import annotations from a file…"),
            Command("adopt", "Copy the other tool's annotations into the project"),
            Command("correct", "Start correcting this dataset", icon="file-edit-outline"),
        ],
        [
            Command("outline_boxes", "Outline the boxes with SAM", ("Shift+Q",), "auto-fix"),
            Command("drop_boxes", "Discard the boxes"),
        ],
        [
            Command("statistics", "Statistics and checks", ("Ctrl+I",), "chart-bar", None, True),
            Command("split", "Split into train, val and test…", icon="call-split", short="Split…"),
            Command("check_split", "Check the split for leaks", icon="water-alert", short="Leaks"),
            Command("card", "Show the dataset card", icon="card-text-outline", short="Card"),
            Command("export", "Export the dataset…", ("Ctrl+Shift+E",), "export", "Export…"),
        ],
    ],
    translatable("M&odel"): [
        [
            Command("overlay", "Overlay the model's map", ("Shift+P",), "blur", "Overlay", True),
            Command(
                "score_model",
                "Score the model on all images",
                ("Ctrl+M",),
                "table-check",
                "Score on all images",
            ),
            Command("search_folder", "Find candidates in the folder", ("Ctrl+F",), "magnify"),
            Command("search_missed", "Look for missed people while verifying", checkable=True),
        ],
        [
            Command("segmenter", "Segmenter", icon="chip"),
            Command("train", "Train on the finished images…", ("Ctrl+T",), "school", "Train…"),
        ],
        [Command("models", "Download models, or work offline…", icon="download")],
    ],
    translatable("Vi&deo"): [
        [
            Command("play", "Play or pause", ("Space",), "play-pause", "Play"),
            Command("loop", "Loop the range", ("Shift+L",), "repeat", "Loop", True),
            Command(
                "range_start",
                "Start the range here",
                ("Shift+I",),
                "format-horizontal-align-left",
                "In",
            ),
            Command(
                "range_end",
                "End the range here",
                ("Shift+O",),
                "format-horizontal-align-right",
                "Out",
            ),
            Command("previous_sequence", "Previous sequence", ("PgUp",)),
            Command("next_sequence", "Next sequence", ("PgDown",)),
        ],
        [
            Command("new_track", "Start a new track", ("Ctrl+N",), "plus", "New track"),
            Command("add_keyframe", "Add a keyframe", ("Shift+K",), "rhombus-outline", "Keyframe"),
            Command("split_track", "Split the track here", ("Shift+X",), "call-split", "Split"),
            Command("join_tracks", "Join the track to another", ("Shift+J",), "call-merge", "Join"),
            Command(
                "compare_tracks",
                "Compare the annotators' tracks",
                (),
                "compare",
                "Compare annotators",
            ),
        ],
        [
            Command(
                "interpolate", "Interpolate between keyframes", ("U",), "vector-line", "Interpolate"
            ),
            Command(
                "absent",
                "Mark the frame or range absent",
                ("Shift+A",),
                "eye-off-outline",
                "Absent",
            ),
            Command("repair_label", "Repair the suspect label", ("Shift+U",), "auto-fix"),
            Command("flag", "Flag the frame…", ("Shift+F",), "flag-outline", "Flag"),
        ],
        [
            Command("save_list", "Save the list as CSV…", icon="format-list-bulleted"),
            Command("save_clip", "Save the range as an MP4 clip…", icon="movie-outline"),
            Command("save_labels", "Save the labels or the tracks…", icon="code-json"),
            Command("export_frames", "Export the annotated frames…", icon="export"),
        ],
    ],
    translatable("Trac&ker"): [
        [
            Command("run_tracker", "Run a tracker…", ("Ctrl+R",), "play-circle-outline", "Run…"),
            Command("rerun", "Re-run from here…", ("Ctrl+Shift+R",), "replay", "Re-run…"),
            Command("stop_tracker", "Stop the tracker", icon="stop", short="Stop"),
        ],
        [
            Command("score_map", "Score map on the video", ("Shift+S",), None, "Score map", True),
            Command("atm_mask", "ATM mask on the video", ("Shift+M",), None, "ATM mask", True),
        ],
    ],
    translatable("&Compare"): [
        [
            Command("add_folder", "Add a folder of masks or results…", icon="folder-plus-outline"),
            Command("rename_method", "Rename the model or tracker…", icon="rename-outline"),
            Command("refresh", "Refresh from the files", ("F5",), "refresh", "Refresh"),
        ],
        [
            Command("errors", "Colour the errors", ("O",), "set-split", "Errors", True),
            Command("heat_map", "Probability heat map", ("P",), "blur", "Heat map", True),
            Command("side_by_side", "Side by side", ("Y",), "view-column-outline", None, True),
            Command("next_model", "Next model or tracker", ("J",)),
            Command("hide_names", "Hide the names", ("Shift+H",), "incognito", "Hide names", True),
        ],
        [
            Command("save_report", "Save the HTML report…", icon="file-chart-outline"),
            Command("save_table", "Save the table as CSV, Markdown or LaTeX…", icon="table"),
            Command("choose_columns", "Choose the table's measures…", icon="table-edit"),
            Command("save_images", "Save every image's scores as CSV…", icon="table-large"),
        ],
        [
            Command("save_plots", "Save the plots…", icon="chart-line"),
            Command(
                "pick_for_figure", "Add to the figure, or take out", ("Shift+Y",), "image-plus"
            ),
            Command("save_figure", "Save the figure…", ("Ctrl+Shift+Y",), "view-grid-outline"),
        ],
    ],
    translatable("&Audit"): [
        [
            Command("start_audit", "New audit…", icon="plus"),
            Command("pack", "Save a package to send…", icon="package-up", short="Package…"),
            Command("import", "Import returned masks…", icon="package-down", short="Import…"),
            Command("hand_in", "Hand in my blind pass…", icon="send-outline"),
            Command("close_audit", "Close the audit…", icon="lock-outline"),
        ],
        [
            *(
                Command(f"take_{letter}", f"Take {letter}", (key,), f"numeric-{key}-box", letter)
                for letter, key in TAKE_KEYS.items()
            ),
            Command("union", "Take the union", ("3",), "numeric-3-box", "Union"),
            Command(
                "intersection", "Take the intersection", ("4",), "numeric-4-box", "Intersection"
            ),
            Command("majority", "Take the majority", ("5",), "numeric-5-box", "Majority"),
            Command(
                "whole_image", "Judge the whole image", ("I",), "select-all", "Whole image", True
            ),
        ],
        [
            Command("redraw", "Redraw", ("Shift+R",), "draw", "Redraw"),
            Command("send_back", "Send back…", ("Shift+B",), "arrow-u-left-top", "Send back"),
            Command("withdraw", "Withdraw the verdict", ("0",), "numeric-0-box", "Withdraw"),
            Command("dismiss_doubt", "Dismiss the doubt", ("Ctrl+D",), "alert-remove-outline"),
        ],
    ],
    translatable("Tea&m"): [
        [
            Command("assign", "Assign flights…", (), "account-arrow-left-outline", "Assign…"),
            Command("unassign", "Take back the selected flights", short="Take back"),
            Command("queue", "Go to my queue", icon="inbox-outline"),
        ],
        [
            Command("pack_share", "Pack somebody's share…", icon="package-up", short="Package…"),
            Command("import_work", "Import returned work…", icon="package-down", short="Import…"),
            Command("send_work", "Send my work back…", icon="send-outline"),
        ],
    ],
    translatable("&View"): [
        [
            Command("annotate_tab", "Annotate", ("Ctrl+1",)),
            Command("agreement_tab", "Agreement", ("Ctrl+2",)),
            Command("masks_tab", "Masks", ("Ctrl+3",)),
            Command("tracks_tab", "Tracks", ("Ctrl+4",)),
            Command("review_tab", "Review", ("Ctrl+5",)),
            Command("verify_tab", "Verify", ("Ctrl+6",)),
            Command("team_tab", "Team", ("Ctrl+7",)),
        ],
        [
            Command("fit", "Fit the image", ("F",), "fit-to-screen-outline", "Fit"),
            Command("zoom_to_target", "Zoom to the target", ("Z",), "target", "Target"),
            Command("zoom_in", "Zoom in", ("+", "="), repeats=True),
            Command("zoom_out", "Zoom out", ("-",), repeats=True),
        ],
        [
            Command("sweep", "Sweep to the next tile", ("T",), "view-grid-outline", "Sweep"),
            Command("sweep_back", "Sweep back", ("Shift+T",)),
            Command("sweep_reset", "Forget the inspected tiles"),
        ],
        [
            Command("local_contrast", "Local contrast on or off", ("L",), "contrast-box"),
            Command("show_reference", "Show the reference", ("G",), "eye-outline", "Show", True),
            Command(
                "ghosts",
                "Ghosts of the previous frame's masks",
                ("Ctrl+G",),
                "ghost-outline",
                "Ghosts",
                True,
            ),
            Command("filmstrip", "Filmstrip of the flight", icon="filmstrip", checkable=True),
            Command("theme", "Theme", icon="theme-light-dark"),
            # In both languages, for those who cannot read the present one.
            Command("language", "Language (语言)", icon="translate"),
        ],
    ],
    translatable("&Help"): [
        [Command("palette", "Find a command…", ("Ctrl+K", "Ctrl+Shift+P"), "magnify")],
        [
            Command("keys", "Keys and mouse", ("?", "F1"), "keyboard-outline"),
            Command("shortcuts", "Edit the shortcuts…", icon="keyboard-settings-outline"),
        ],
    ],
}

GESTURES = (
    (translatable("Click"), translatable("This is the object")),
    (translatable("Right-click, Shift+click"), translatable("This is not the object")),
    (translatable("Wheel"), translatable("Zoom")),
    (translatable("Middle drag, Ctrl+drag"), translatable("Pan")),
    (translatable("Hold V"), translatable("Hide all overlays")),
)

COMMANDS = {command.name: command for menu in MENUS.values() for group in menu for command in group}
MENU_OF = {
    command.name: title for title, groups in MENUS.items() for group in groups for command in group
}

# Other words under which people look for a command.
ALSO_KNOWN_AS = {
    "theme": translatable("dark light"),
    "ghosts": translatable("onion skin"),
    "pick_for_figure": translatable("qualitative paper"),
    "set_attribute": translatable("scene selection flight"),
    "search_folder": translatable("search detect people"),
    "shortcuts": translatable("keys keyboard"),
    **{name: translatable("export") for name in COMMANDS if name.startswith(("save_", "card"))},
}


def menu_name(title: str) -> str:
    """A menu's translated title without its access key, which Chinese writes as `文件(&F)`."""
    return re.sub(r"\(&.\)|&", "", tr(title))
