"""Run under Wine as `pipe_to_port.py PIPE PORT`: offer a loopback port as a named pipe, as Docker Desktop does.

It prints a line once the pipe exists, and ends when its standard input closes.
"""

import _winapi as windows
import os
import socket
import sys
import threading
from contextlib import suppress

BUFFER_BYTES = 1 << 16


def new_instance(name):
    mode = windows.PIPE_ACCESS_DUPLEX | windows.FILE_FLAG_OVERLAPPED
    return windows.CreateNamedPipe(name, mode, 0, windows.PIPE_UNLIMITED_INSTANCES, BUFFER_BYTES, BUFFER_BYTES, 0, 0)


def to_port(pipe, connection):
    with suppress(OSError):
        while True:
            reading, _ = windows.ReadFile(pipe, BUFFER_BYTES, overlapped=True)
            reading.GetOverlappedResult(True)
            connection.sendall(reading.getbuffer())
    with suppress(OSError):
        connection.shutdown(socket.SHUT_WR)


def relay(pipe, port):
    with socket.create_connection(("127.0.0.1", port)) as connection, suppress(OSError):
        threading.Thread(target=to_port, args=(pipe, connection), daemon=True).start()
        while data := connection.recv(BUFFER_BYTES):
            writing, _ = windows.WriteFile(pipe, data, overlapped=True)
            writing.GetOverlappedResult(True)
    windows.CloseHandle(pipe)


def accept(name, port):
    """Serve clients one after another. The next instance exists before the last is handed on."""
    pipe = new_instance(name)
    while True:
        windows.ConnectNamedPipe(pipe, overlapped=True).GetOverlappedResult(True)
        connected, pipe = pipe, new_instance(name)
        threading.Thread(target=relay, args=(connected, port), daemon=True).start()


if __name__ == "__main__":
    for _ in range(8):  # so that clients which come at once all find a free instance
        threading.Thread(target=accept, args=(sys.argv[1], int(sys.argv[2])), daemon=True).start()
    print("listening", flush=True)
    sys.stdin.read()
    os._exit(0)
