"""An HTTP server that notes the body and headers of one POST. Arguments: a port and a file."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        Path(sys.argv[2]).write_text(json.dumps([body, dict(self.headers)]))
        self.send_response(204)
        self.end_headers()


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).handle_request()
