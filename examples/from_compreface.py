"""Download a CompreFace service's faces, into a folder for each subject.

python examples/from_compreface.py http://localhost:8000 faces
"""

import itertools
import re
import sys
from getpass import getpass
from pathlib import Path

import requests

address, target = sys.argv[1:]
session = requests.Session()
session.headers["x-api-key"] = getpass("The recognition service's API key: ").strip()
folders: dict[str, Path] = {}


def get(path: str, **query: int) -> requests.Response:
    url = f"{address.rstrip('/')}/api/v1/recognition/{path}"
    reply = session.get(url, params=query, timeout=60)
    if not reply.ok:
        sys.exit(f"{url} answered {reply.status_code}: {reply.text[:200]}")
    return reply


def folder_of(subject: str) -> Path:
    """A subject can be any text, which a folder's name cannot."""
    if subject not in folders:
        folder = Path(target, re.sub(r"^[./]+|/", "_", subject))
        while folder in folders.values():
            folder = folder.with_name(f"{folder.name}_")
        if folder.name != subject:
            print(f"{subject!r} becomes {folder.name!r}; `recognd rename` can change it back")
        folder.mkdir(parents=True, exist_ok=True)
        folders[subject] = folder
    return folders[subject]


for page in itertools.count():
    if not (examples := get("faces", page=page, size=100).json()["faces"]):
        break
    for example in examples:
        if photo := get(f"faces/{example['image_id']}/img").content:
            (folder_of(example["subject"]) / f"{example['image_id']}.jpg").write_bytes(photo)
        else:
            print(f"CompreFace has kept no image for an example of {example['subject']}")
print(f"{len(folders)} subjects are in {target}")
