"""Signs in to the web console and enrols a photo. Arguments: a login link, a name and a file."""

import json
import sys
from pathlib import Path
from urllib.request import HTTPCookieProcessor, Request, build_opener

link, name, photo = sys.argv[1:]
base, token = link.split("/#token=")
browser, headers = build_opener(HTTPCookieProcessor()), {"Origin": base}


def post(path, body):
    return json.load(browser.open(Request(base + path, body, headers)))


headers["X-Recognd-Proof"] = post("/sign-in", json.dumps({"token": token}).encode())["proof"]
print(post(f"/v1/people?name={name}", Path(photo).read_bytes()))
