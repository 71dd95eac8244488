"""Ways to spoil a file: by its bytes, or by its structure so that it gets past the first checks."""

import copy
import io
import json
import re
import zipfile
import zlib
from xml.etree import ElementTree

MAX_BYTES = 1_000_000

_NUMBERS = [0, 1, -1, 0.5, -0.5, 255, 65536, 15000, 10**6, 10**7, 2**31, 2**63, 10**30, 10**400]
_NUMBERS += [1e308, -1e308, 1e-320, float("nan"), float("inf")]
_TEXTS = [
    "",
    " ",
    ".",
    "..",
    "a/",
    "a/../../b.png",
    "\0",
    "a\0.png",
    "\ud800",
    "é中",
    "²",
    "٣",
    "1_0",
]
_TEXTS += ["x" * 300, "x" * 300 + ".png", "9" * 5000, " " * 50_000 + "x", "9" * 50_000 + "x"]
_TEXTS += ["0001-01-01T00:00:00+23:00", "2020-01-01T00:00:00", '"', "[", "\r", "\n", "<", "&"]
_VALUES = [None, True, [], {}, [[]], [None], {"": {}}, *_NUMBERS, *_TEXTS]
_WORD = re.compile(rb"[-+.\w]+")


def mutate(data, chance):
    """One to three changes, a third of them blind to the format."""
    for _ in range(chance.choice([1, 1, 2, 3])):
        ways = [_bytes] if chance.random() < 1 / 3 else [_zip, _png, _json, _xml, _text, _bytes]
        for way in ways:
            try:
                data = way(data, chance)[:MAX_BYTES]
                break
            except Exception:  # it is not of that format
                continue
    return data


def _bytes(data, chance):
    # Headers and tags are at the start, and what follows them is a library's to decode.
    at = chance.randrange(min(len(data), chance.choice([64, 700, len(data)])) or 1)
    head, tail, span = data[:at], data[at:], chance.choice([1, 1, 2, 4, 16, 200])
    extreme = chance.choice([b"\0", b"\xff", b"\x7f", b"\x80", b"\x01"]) * min(span, 4)
    return head + chance.choice(
        [
            b"",
            tail[span:],
            tail[:span] * chance.choice([2, 2000]) + tail[span:],
            chance.randbytes(span) + tail,
            *[chance.randbytes(1) + tail[1:], bytes([chance.randrange(14)]) + tail[1:]] * 3,
            *[extreme + tail[len(extreme) :]] * 2,
        ]
    )


def _text(data, chance):
    lines = data.decode().encode().splitlines(keepends=True)
    index = chance.randrange(len(lines))
    if chance.random() < 0.2:
        lines[index] *= chance.choice([0, 2, 1000])
    else:
        word = chance.choice(list(_WORD.finditer(lines[index])))
        new = str(chance.choice(_NUMBERS + _TEXTS)).encode(errors="replace")
        lines[index] = word.string[: word.start()] + new + word.string[word.end() :]
    return b"".join(lines)


def _json(data, chance):
    root = [json.loads(data)]
    # By name first, or a long list of coordinates would get nearly all of the changes.
    places = {}
    for path, place in _places(root, ()):
        places.setdefault(path, []).append(place)
    parent, key = chance.choice(chance.choice(list(places.values())))
    old, roll = parent[key], chance.random()
    if roll < 0.12:
        del parent[key]
    elif roll < 0.2 and isinstance(old, list):
        parent[key] = old * chance.choice([2, 200])
    elif roll < 0.26 and isinstance(parent, dict):
        parent[str(chance.choice(_NUMBERS + _TEXTS))] = parent.pop(key)
    elif roll < 0.36 and isinstance(old, str):
        parent[key] = chance.choice([_text, _bytes])(old.encode(), chance).decode(errors="replace")
    elif roll < 0.44:
        other, name = chance.choice(chance.choice(list(places.values())))
        parent[key] = copy.deepcopy(other[name])
    elif roll < 0.75 and isinstance(old, str | int | float):
        parent[key] = chance.choice(_TEXTS if isinstance(old, str) else _NUMBERS)
    else:
        parent[key] = chance.choice([*_VALUES, [old]])
    return json.dumps(root[0]).encode()


def _places(node, path):
    for key in node if isinstance(node, dict) else range(len(node)):
        inner = (*path, key if isinstance(node, dict) else None)
        yield inner, (node, key)
        if isinstance(node[key], dict | list):
            yield from _places(node[key], inner)


def _xml(data, chance):
    root = ElementTree.fromstring(data)
    parent, node = chance.choice([(each, child) for each in root.iter() for child in each])
    value, roll = str(chance.choice(_NUMBERS + _TEXTS)), chance.random()
    if roll < 0.1:
        parent.remove(node)
    elif roll < 0.2:
        parent.extend([node] * chance.choice([1, 200]))
    elif roll < 0.25:
        node.tag = chance.choice([each.tag for each in root.iter()])
    elif not node.attrib:
        node.text = value
    else:
        name = chance.choice(list(node.attrib))
        old = node.attrib.pop(name)
        if roll > 0.35:
            node.set(name, value if roll > 0.6 else _text(old.encode(), chance).decode())
    return ElementTree.tostring(root)


def _png(data, chance):
    """With the chunk's checksum put right."""
    chunks, at = [], data.index(b"\x89PNG", 0, 4) + 8
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at : at + 4])
        chunks.append(data[at + 4 : end])
        at = end + 4
    chunk = chunks[index := chance.randrange(len(chunks))]
    chunks[index : index + 1] = chance.choice(
        [[], [chunk] * 2, *[[chunk[:4] + _bytes(chunk[4:], chance)]] * 6]
    )
    return data[:8] + b"".join(
        (len(x) - 4).to_bytes(4) + x + zlib.crc32(x).to_bytes(4) for x in chunks
    )


def _zip(data, chance):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    content = members.pop(name := chance.choice(list(members)))
    if (roll := chance.random()) > 0.2:
        members[name] = mutate(content, chance)
    elif roll > 0.1:
        members[chance.choice(_TEXTS) + name] = content
    method = chance.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED] * 9 + [zipfile.ZIP_LZMA])
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()
