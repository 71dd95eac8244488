import base64
import io
import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from skyloupe import Box, Mask, SkyloupeError, Status
from skyloupe.formats.annotations import isat_raster
from skyloupe.formats.annotations.catalogue import FORMATS, FormatName
from skyloupe.formats.layouts.vocabulary import LABEL_SUFFIXES
from skyloupe.project.project_dataset import open_dataset
from tests.foreign import coco, corners, cvat, isat, labelme, masks_in, only, read_all, save, voc
from tests.support import block, noise_image

SQUARE = corners(2, 2, 5, 5)
SPIKED = [[1, 1], [3, 1], [3, 2], [7, 2], [3, 2], [3, 3], [1, 3]]
HOOK = Mask([[1, 1, 0], [1, 0, 0], [1, 1, 1]], 1, 0)


@pytest.fixture
def root(tmp_path):
    noise_image(tmp_path / "set/a.png")
    return tmp_path / "set"


def png_of(pixels):
    data = io.BytesIO()
    Image.fromarray(np.array(pixels, np.uint8)).save(data, "PNG")
    return base64.b64encode(data.getvalue()).decode()


@pytest.mark.parametrize(
    ("points", "areas"),
    [
        (SQUARE, (16, 16, 16, 9, 9)),
        ((np.array(SQUARE) + 0.6).tolist(), (16, 16, 16, 9, 9)),
        ([[1, 1], [8, 1], [1, 5]], (21, 22, 24, 14, 14)),
        (SPIKED, (10, 13, 13, 4, 4)),
    ],
)
def test_one_polygon_is_drawn_by_each_tools_own_rule(root, points, areas):
    fractions = " ".join(f"{x / 160:.6f} {y / 120:.6f}" for x, y in points)
    listed = ";".join(f"{x},{y}" for x, y in points)
    files = (
        save(root / "isat/a.json", isat([points])),
        save(root / "labelme/a.json", labelme([points])),
        save(root / "labels/a.txt", f"0 {fractions}"),
        save(root / "coco.json", coco([{"segmentation": [np.ravel(points).tolist()]}])),
        save(root / "cvat.xml", cvat(f'<polygon label="person" points="{listed}"/>')),
    )
    assert tuple(masks_in(file)[0].area for file in files) == areas


@given(st.lists(st.tuples(st.integers(-4, 15), st.integers(-4, 15)), min_size=1, max_size=9))
def test_isats_fill_follows_its_rule_pixel_by_pixel(points):
    edges = list(zip(points, [*points[1:], points[0]], strict=True))

    def is_set(x, y):
        right = left = 0
        for (x0, y0), (x1, y1) in edges:
            side = ((x0 - x) * (y1 - y0) + (y - y0) * (x1 - x0)) * np.sign(y1 - y0)
            right += (y0 > y) != (y1 > y) and side > 0
            left += (y0 < y) != (y1 < y) and side < 0
        return (x, y) in points or right % 2 or left % 2

    expected = Mask([[is_set(x, y) for x in range(12)] for y in range(12)])
    assert isat_raster.fill(np.array(points, float), Box.of_size(12, 12)) == expected


def test_isats_layers_groups_and_holes(root):
    rings = [
        {"segmentation": corners(12, 12, 17, 17), "category": "__background__", "layer": 3},
        {"segmentation": corners(10, 10, 19, 19)},
        {"segmentation": corners(40, 10, 41, 11), "group": "1"},
        {"segmentation": corners(50, 10, 51, 11), "group": 0},
        {"segmentation": corners(60, 10, 61, 11), "group": ""},
    ]
    loaded = only(save(root / "a.json", isat(rings)).parent)
    first = (block(10, 10, 10, 10) - block(12, 12, 6, 6)) | block(40, 10, 2, 2)
    masks = [each.mask for each in loaded.annotation.instances]
    assert masks == [first, block(50, 10, 2, 2), block(60, 10, 2, 2)]
    assert "group 0" in loaded.remarks[0]


def test_files_that_a_script_has_written_loosely(root):
    loose = isat([{"segmentation": SQUARE, "layer": None, "category": "person "}])
    del loose["info"]["description"]
    shape = {"points": SQUARE, "shape_type": " Polygon", "label": "person\n"}
    for content in (loose, labelme([shape])):
        (instance,) = only(save(root / "a.json", content)).annotation.instances
        assert (instance.class_name, instance.mask) == ("person", block(2, 2, 4, 4))


def test_labelmes_shapes_are_those_that_pillow_draws(root):
    drawings = {
        "rectangle": ([[30.5, 40.5], [20.2, 31.7]], "rectangle", [20.2, 31.7, 30.5, 40.5], {}),
        "circle": ([[80.5, 60], [83.5, 64]], "ellipse", [75.5, 55, 85.5, 65], {}),
        "point": ([[2, 118]], "ellipse", [-3, 113, 7, 123], {}),
        "linestrip": (
            [[9, 50], [40, 70], [70, 52]],
            "line",
            [9, 50, 40, 70, 70, 52],
            {"width": 10},
        ),
    }
    expected = []
    for _, method, points, options in drawings.values():
        canvas = Image.new("L", (160, 120))
        getattr(ImageDraw.Draw(canvas), method)(points, fill=1, **options)
        expected.append(Mask(np.asarray(canvas)))
    shapes = [{"shape_type": kind, "points": each[0]} for kind, each in drawings.items()]
    assert masks_in(save(root / "a.json", labelme(shapes))) == expected


def test_labelmes_groups_erasers_and_masks(root):
    patch = {"shape_type": "mask", "mask": png_of(np.ones((4, 4)))}
    shapes = [
        {"points": corners(10, 10, 19, 19), "group_id": 0},
        {"points": corners(13, 13, 16, 16), "label": "_background_"},
        {"points": corners(40, 3, 41, 4), "group_id": 0, "shape_type": "rectangle"},
        {"points": [[60, 60], [61, 62]], **patch},
        {"points": [[-1.5, 80.5], [9.5, 90]], **patch},
        {"points": corners(1, 1, 2, 2) * 2, "shape_type": "cuboid"},
    ]
    loaded = only(save(root / "a.json", labelme(shapes)))
    ring = (block(10, 10, 10, 10) - block(13, 13, 4, 4)) | block(40, 3, 2, 2)
    masks = [each.mask for each in loaded.annotation.instances]
    assert masks == [ring, block(60, 60, 2, 3), block(0, 80, 2, 4)]
    assert loaded.skipped == {"cuboid shapes that cannot be drawn": 1}


@pytest.mark.parametrize(
    ("size", "counts", "mask"),
    [
        ((4, 3), [3, 4, 1, 1, 2, 1], HOOK),
        ((4, 3), "341M10", HOOK),
        ((1920, 1080), "dfem03eQ10lUaQ1", block(900, 500, 2, 3)),
    ],
)
def test_both_of_cocos_run_lengths(tmp_path, size, counts, mask):
    runs = {"size": size[::-1], "counts": counts}
    assert masks_in(save(tmp_path / "x.json", coco([{"segmentation": runs}], size))) == [mask]


def test_a_coco_file_from_isat_is_drawn_by_isats_rule(root):
    content = coco([{"segmentation": [np.ravel(SQUARE).tolist()]}])
    content["info"] = {"description": "coco from ISAT"}
    assert masks_in(save(root / "x.json", content)) == [block(2, 2, 4, 4)]


def test_cvats_masks_groups_and_tags(root):
    mask = '<mask label="p" group_id="2" rle="0, 2, 1, 1, 2, 3" top="20" width="3" height="3" left='
    shapes = f'{mask}"11"/>{mask}"31"/><tag label="dusk"/><points label="p" points="1,1"/>'
    loaded = only(save(root / "annotations.xml", cvat(shapes)).parent)
    (instance,) = loaded.annotation.instances
    assert instance.mask == Mask(HOOK.pixels, 11, 20) | Mask(HOOK.pixels, 31, 20)
    assert (loaded.annotation.attributes, loaded.skipped) == (
        {"dusk": "yes"},
        {"points shapes": 1},
    )


@pytest.mark.parametrize(
    ("name", "content", "class_name"),
    [
        ("a.xml", voc(16, 12, 48, 36), "human"),
        ("labels/a.txt", "1 0.2 0.2 0.2 0.2 0.93", "no"),
        ("x.json", coco([{"bbox": [16, 12, 32, 24], "keypoints": [1, 1, 2, 0, 0, 0]}]), "person"),
        ("x.csv", "filename,class,xmin,ymin,xmax,ymax\na.png,p,16,12,48,36", "p"),
        ("x.xml", cvat('<box label="p" xtl="16.2" ytl="12" xbr="47.9" ybr="36"/>'), "p"),
    ],
)
def test_boxes_become_prompts_and_never_masks(root, name, content, class_name):
    save(root / "data.yaml", "names: [yes, no]")
    annotation = only(save(root / name, content)).annotation
    assert [(x.class_name, x.box) for x in annotation.boxes] == [(class_name, Box(16, 12, 48, 36))]
    assert (annotation.instances, annotation.status) == ((), Status.IN_PROGRESS)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff0 0.1 0.1 0.2 0.1 0.2 0.2 0.1 0.2\r\n\r\n",
        "# exported\n0,0.1,0.1,0.2,0.1,0.2,0.2,0.1,0.2",
        "0;0,1;0,1;0,2;0,1;0,2;0,2;0,1;0,2;;",
        "  0.0\t1.0e-1\t.1\t0.2\t0.1\t0.2\t0.2\t0.1\t0.2\t0.87",
        "0, 0.1, 0.1, 0.2, 0.1, 0.2, 0.2, 0.1, 0.2\r",
    ],
)
def test_yolo_as_users_save_it(root, text):
    assert masks_in(save(root / "a.txt", text).parent) == [block(16, 12, 17, 13)]


@pytest.mark.parametrize("mode", ["P", "L", "I;16", "RGB"])
def test_an_instance_png_keeps_touching_objects_apart(tmp_path, mode):
    numbers = np.zeros((20, 20), np.uint16)
    numbers[2:6, 2:6], numbers[2:6, 6:9], numbers[15, 15] = 1, 2, 1
    image = Image.fromarray(numbers if mode == "I;16" else numbers.astype(np.uint8))
    if mode in ("P", "RGB"):
        image.putpalette([0, 0, 0, 0, 128, 0, 128, 0, 0])
    (tmp_path / "masks").mkdir()
    image.convert(mode).save(tmp_path / "masks/a.png")
    assert masks_in(tmp_path / "masks") == [
        block(2, 2, 4, 4) | block(15, 15, 1, 1),
        block(6, 2, 3, 4),
    ]


@pytest.mark.parametrize(
    ("mode", "names"), [("P", ["class 1", "class 2"]), ("RGB", ["cat", "dog"])]
)
def test_the_masks_of_voc_and_cvat_have_classes_and_objects(tmp_path, mode, names):
    noise_image(tmp_path / "JPEGImages/a.jpg", (4, 1))
    save(tmp_path / "Annotations/a.xml", voc(0, 0, 2, 1))
    if mode == "RGB":
        save(
            tmp_path / "labelmap.txt",
            "# label:color_rgb\nbackground:0,0,0::\ndog:9,0,0::\ncat:0,9,0::",
        )
    for folder, row in (("Class", [0, 1, 2, 2]), ("Object", [0, 1, 2, 3])):
        image = Image.fromarray(np.array([row], np.uint8))
        image.putpalette([0, 0, 0, 0, 9, 0, 9, 0, 0, 9, 9, 0])
        (tmp_path / f"Segmentation{folder}").mkdir()
        image.convert(mode).save(tmp_path / f"Segmentation{folder}/a.png")
    (loaded,) = read_all(tmp_path).values()
    found = [(each.class_name, each.mask.box.left) for each in loaded.annotation.instances]
    assert found == [(names[0], 1), (names[1], 2), (names[1], 3)]


def test_coco_files_for_train_and_val_find_their_own_images(tmp_path):
    for width, split in enumerate(("train2017", "val2017"), start=1):
        noise_image(tmp_path / split / "a.png")
        ring = np.ravel(corners(0, 0, width, 1)).tolist()
        save(tmp_path / f"annotations/instances_{split}.json", coco([{"segmentation": [ring]}]))
    found = {
        k: (x.annotation.mask.area, x.annotation.attributes) for k, x in read_all(tmp_path).items()
    }
    assert found == {
        "train2017/a.png": (1, {"split": "train"}),
        "val2017/a.png": (2, {"split": "val"}),
    }


def test_a_label_never_takes_another_flights_image(tmp_path):
    for name in ("one/a.png", "one/b.png", "two/b.png"):
        noise_image(tmp_path / name)
    for name in ("one/b", "two/a", "two/b"):
        save(tmp_path / f"{name}.json", isat([SQUARE], name=f"{name[-1]}.png"))
    statuses = {item: each.annotation.status for item, each in read_all(tmp_path).items()}
    assert (statuses["one/a.png"], statuses["two/a.png"]) == (Status.TODO, Status.DONE)


def test_a_file_too_damaged_to_recognise_is_reported_and_not_taken_for_unseen(root):
    noise_image(root / "b.png")
    save(root / "a.json", isat([SQUARE]))
    save(root / "b.json", '{"inf')
    save(root / "settings.json", {"theme": "dark"})
    dataset = open_dataset(root)
    assert dataset.items == ["a.png", "b.png"]
    with pytest.raises(SkyloupeError, match=r"b\.json: damaged JSON"):
        dataset.read("b.png")


def test_a_folder_of_several_formats_says_which_was_read(root):
    save(root / "a.json", isat([SQUARE]))
    save(root / "x.json", coco([{"segmentation": [np.ravel(SQUARE).tolist()]}]))
    assert "--from coco" in open_dataset(root).notices[0]
    assert (masks_in(root)[0].area, masks_in(root, kind=FormatName.COCO)[0].area) == (16, 9)


HUGE = {"size": [10**6, 10**6], "counts": [0, 10**12]}
LAUGHS = '<!DOCTYPE a [<!ENTITY a "ha"><!ENTITY b "&a;&a;&a;">]><annotations>&b;</annotations>'
WHOLE = {"segmentation": corners(0, 0, 14999, 14999)}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.json", coco([{"segmentation": HUGE}], (10**6, 10**6), "gone.png"), "250 megapixels"),
        ("x.json", coco([{"segmentation": HUGE}]), "claims 1000000 × 1000000"),
        ("x.json", coco([{"segmentation": {"size": [120, 160], "counts": "3o"}}]), "do not fill"),
        ("x.json", coco([{"segmentation": [[0, 0, 1e12, 0, 5, 5]]}]), "longer than"),
        ("b.json", isat([WHOLE] * 50, (15000, 15000), "b.png"), "span more than"),
        ("a.json", isat([SQUARE], (80, 60)), "80 × 60 image, but a.png is 160 × 120"),
        ("a.json", labelme([[[1, "left"]]]), r"shapes\[0\].points"),
        ("a.json", labelme([[[1, float("nan")]] * 3]), "not finite"),
        ("a.json", "[" * 100_000, "nested"),
        ("a.json", '{"shapes": [], "x": ' + "[" * 100_000, "nested"),
        ("x.xml", LAUGHS, "entities"),
        (
            "x.xml",
            cvat('<mask rle="0" left="0" top="0" width="99999" height="99999"/>'),
            "250 mega",
        ),
        ("x.xml", cvat('<mask rle="0, 5" left="0" top="0" width="3" height="3"/>'), "do not fill"),
        ("a.txt", "0 0.1 0.1 0.2 0.2\n0 16 12 32 24", "line 2: its numbers are not fractions"),
    ],
)
def test_bad_or_oversized_input_is_refused_with_its_file_and_cause(root, name, content, cause):
    with pytest.raises(SkyloupeError, match=f"{name}.*{cause}"):
        read_all(save(root / name, content))


def test_half_a_character_becomes_a_question_mark(root):
    shapes = [{"points": SQUARE, "label": "a\ud800"}]
    content = labelme(shapes) | {"description": "b\udfff", "flags": {"c\ud800": True}}
    save(root / "a.json", json.dumps(content))
    save(root / "skyloupe-attributes.json", json.dumps({"a.png": {"scene": "d\ud800"}}))
    read = only(root).annotation
    assert (read.class_names, read.note) == (["a?"], "b?")
    assert read.attributes == {"c?": "yes", "scene": "d?"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows only says that it is missing")
def test_a_name_that_no_file_can_have_is_refused(root):
    save(root / "c.json", coco([{"bbox": [1, 1, 2, 2]}], name="x" * 300 + ".png"))
    with pytest.raises(SkyloupeError, match=r"c\.json: 'x+' cannot be opened"):
        read_all(root)


def test_isats_examples_give_the_pngs_that_isat_exported(real_data):
    folder = real_data / "annotation-files/isat"
    classes = (folder / "semantic/classification.txt").read_text().split()
    items = read_all(folder / "images")
    assert len(items) == 6
    for item, loaded in items.items():
        theirs = np.asarray(Image.open(folder / "semantic" / item.replace("jpg", "png")))
        ours = np.zeros_like(theirs)
        for each in loaded.annotation.instances:
            ours[each.mask.box.slices][each.mask.pixels] = classes.index(each.class_name)
        assert np.array_equal(ours, theirs)
    numbered = read_all(folder / "instance")
    assert all(numbered[x].annotation.mask == items[x].annotation.mask for x in items)


def test_every_real_annotation_file_opens(real_data):
    files = [
        path
        for path in (real_data / "annotation-files").rglob("*")
        if path.suffix in (".json", ".xml") or path.parent.name in ("yolo", "labels")
    ]
    assert len(files) == 39
    for file in files:
        annotations = [each.annotation for each in read_all(file).values()]
        assert any(each.instances or each.boxes for each in annotations), file
    keypoints = real_data / "annotation-files/x-anylabeling/assets/annotations/coco_keypoints.json"
    declared = sum(x["num_keypoints"] for x in json.loads(keypoints.read_text())["annotations"])
    assert sum(x.skipped["keypoints"] for x in read_all(keypoints).values()) == declared


def test_folders_are_searched_for_the_suffix_of_every_format_but_tables():
    assert {each.suffix for each in FORMATS.values() if each.suffix} - LABEL_SUFFIXES == {".csv"}
