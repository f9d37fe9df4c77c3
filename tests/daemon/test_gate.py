import socket
import threading
from itertools import pairwise

import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from recognd.daemon.framing import Trimmer
from recognd.daemon.gate import Gate
from tests.support import PATIENCE

GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x01NULL" + bytes(48)
FRAME = st.binary(max_size=3) | st.sampled_from([b"a" * 255, b"b" * 256])


def encoded(frames):
    parts = []
    for index, frame in enumerate(frames, 1):
        is_long = len(frame) > 255
        flags = (index < len(frames)) | is_long << 1
        parts += [bytes([flags]), len(frame).to_bytes(8 if is_long else 1), frame]
    return b"".join(parts)


def trimmed(frames):
    for index, frame in enumerate(frames[:-1]):
        if index == 3 or len(frame) > 255:
            return [*frames[:index], b""]
    return frames


@given(st.lists(st.lists(FRAME, min_size=1, max_size=6)), st.lists(st.integers(0, 1500)))
def test_messages_are_signed_and_trimmed_however_they_are_cut_up(messages, cuts):
    opening = GREETING + b"\x04\x06\x05READY"
    stream, trim = opening + b"".join(map(encoded, messages)), Trimmer(256, b"1000")
    chunks = (stream[start:end] for start, end in pairwise([0, *sorted(cuts), None]))
    expected = (encoded([b"1000", *trimmed(frames)]) for frames in messages)
    assert b"".join(map(trim, chunks)) == opening + b"".join(expected)


@pytest.mark.parametrize("stream", [GREETING.replace(b"\3", b"\1"), GREETING + encoded([bytes(9)])])
def test_an_older_client_or_an_outsized_frame_ends_the_connection(stream):
    with pytest.raises(ConnectionError):
        Trimmer(8, b"")(stream)


@pytest.mark.parametrize("stray", [b"\x05\x05\x04PING", b"\x01\x00\x04\x0a\x09SUBSCRIBE"])
def test_a_command_does_not_take_the_place_of_a_signature(stray):
    passed = Trimmer(99, b"1000")(GREETING + stray + encoded([b"0", b"request"]))
    envelope = [b""] * stray.startswith(b"\1")
    assert passed == GREETING + encoded([b"1000", *envelope, b"0", b"request"])


def test_a_subscription_on_the_control_socket_harms_nothing(home):
    home.start()
    ready = b"\x05READY\x0bSocket-Type\x00\x00\x00\x06DEALER"
    with socket.socket(socket.AF_UNIX) as client:

        def exchange(sent, awaited):
            client.sendall(sent)
            heard = b""
            while awaited not in heard:
                more = client.recv(4096)
                assert more
                heard += more

        client.settimeout(PATIENCE)
        client.connect(str(home.runtime_dir / "control.sock"))
        exchange(GREETING + b"\x04" + bytes([len(ready)]) + ready, b"READY")
        exchange(b"\x04\x0a\x09SUBSCRIBE" + encoded([b"", b"nonsense"]), b"bad request")


def test_clients_take_no_threads_and_one_that_does_not_read_holds_up_nobody(home):
    path, large = home.folder / "gate.sock", bytes(range(256)) * 20_000
    context = zmq.Context()
    inner = context.socket(zmq.ROUTER)
    inner.set(zmq.MAXMSGSIZE, len(large))
    context.setsockopt(zmq.RCVTIMEO, PATIENCE * 1000)
    gate, threads = Gate(inner, path, 0o600, 10), threading.active_count()
    clients = [context.socket(zmq.DEALER) for _ in range(5)]
    for client in clients:
        client.set(zmq.RCVHWM, 1)
        client.connect(f"ipc://{path}")
        client.send(large)
        assert inner.poll(PATIENCE * 1000)
        request = inner.recv_multipart()
        for _ in range(5):
            inner.send_multipart(request)
    assert threading.active_count() <= threads
    for client in reversed(clients):
        assert all(client.recv() == large for _ in range(5))
    context.destroy(linger=0)
    gate.close()
