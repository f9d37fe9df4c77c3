"""Small servers on loopback that behave, and misbehave, as cameras do."""

import socket
import socketserver
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def handle_error(self, request, client_address):
        """A client that hangs up is often the very point."""


@contextmanager
def serving(handler, certificate=None, ciphers=None):
    """Yield HOST:PORT. `ciphers` make it an old server, without TLS 1.3."""
    with Server(("127.0.0.1", 0), handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            if ciphers:
                context.maximum_version = ssl.TLSVersion.TLSv1_2
                context.set_ciphers(f"{ciphers}:@SECLEVEL=0")
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def http_server(answer, certificate=None, ciphers=None):
    """`answer` is given each request, and calls its `reply`."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        do_GET = lambda self: answer(self)  # noqa: E731

        def reply(self, body, kind="image/jpeg", status=200, **headers):
            """`body` is bytes; or an iterator of them, which is sent without a length."""
            self.send_response(status)
            self.close_connection = not isinstance(body, bytes)
            if not self.close_connection:
                headers, body = headers | {"Content_Length": len(body)}, [body]
            for name, value in (headers | {"Content_Type": kind}).items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            for part in body:
                self.wfile.write(part)

        def log_message(self, *_):
            pass

    return serving(Handler, certificate, ciphers)


def delaying_proxy(target, seconds, cut=None, intercept=lambda request: None):
    """Pass connections on to HOST:PORT, each after a wait, and drop them while `cut` is set.

    If `intercept` has an answer to what it is shown, that goes back, and nothing is passed on.
    """

    def pump(source, sink):
        with suppress(OSError):
            while (data := source.recv(65536)) and not (cut and cut.is_set()):
                if answer := intercept(data):
                    source.sendall(answer)
                else:
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            time.sleep(seconds)
            with socket.create_connection(tuple(target.split(":"))) as server:
                threading.Thread(target=pump, args=[server, self.request], daemon=True).start()
                pump(self.request, server)

    return serving(Handler)
