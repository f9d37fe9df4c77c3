"""An HTTP camera that gives no picture, and notes each login. Arguments: a port and a file."""

import base64
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if login := self.headers["Authorization"]:
            Path(sys.argv[2]).write_bytes(base64.b64decode(login.split()[1]))
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="camera"')
        self.end_headers()

    def log_message(self, *_):
        pass


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
