"""The server and the command that starts it."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

PLAY = [sys.executable, "-m", "glassnet", "play", "--no-browser"]
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
    "Sec-WebSocket-Version": "13",
}


def status(url, path, headers):
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status


@pytest.mark.parametrize(
    ("headers", "is_welcome"),
    [
        ({}, True),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, True),
        ({"Host": "example.test"}, False),
        ({"Host": "localhost.example.test", "Origin": "http://localhost.example.test"}, False),
        ({"Origin": "http://example.test"}, False),
        ({"Origin": "http://127.0.0.1:1"}, False),
        ({"Origin": "null"}, False),
    ],
)
def test_only_the_playgrounds_own_page_is_answered(url, headers, is_welcome):
    statuses = status(url, "/", headers), status(url, "/tab", UPGRADE | headers)
    assert statuses == ((200, 101) if is_welcome else (403, 403))


def test_the_command_serves_on_loopback_until_ctrl_c():
    with subprocess.Popen(PLAY, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = urlsplit(process.stdout.readline().strip())
            assert address.hostname == "127.0.0.1"
            with connect(
                f"ws://{address.netloc}/tab", sock=socket.create_connection((address.hostname, address.port))
            ) as tab:
                tab.send(json.dumps({"action": "epoch"}))
                assert json.loads(tab.recv())["frame"]["epoch"] == 1
                process.send_signal(signal.SIGINT)
                with pytest.raises(ConnectionClosed):
                    tab.recv(timeout=30)
            messages = process.communicate(timeout=30)[1]
        finally:
            process.kill()
    assert messages.endswith("Interrupted.\n")
    assert "Traceback" not in messages


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--port {port}", "Cannot listen on port {port}: Address already in use. Give another --port"),
        ("data.csv", "Say which column of data.csv to predict"),
        ("--target y", "Those options describe a table"),
    ],
)
def test_a_mistake_gets_one_line(url, arguments, message):
    port = urlsplit(url).port
    result = subprocess.run(
        [*PLAY, *arguments.format(port=port).split()], capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert message.format(port=port) in line
