"""usage: delay_line.py MILLISECONDS NAME NAME

Makes two interfaces, and carries packets between them with a delay in each direction.
Unlike tc's netem, this needs no kernel module that a container may lack.
"""

import fcntl
import os
import select
import socket
import struct
import sys
import time
from collections import deque

TUNSETIFF, SIOCSIFMTU = 0x400454CA, 0x8922
IFF_TUN, IFF_NO_PI = 0x0001, 0x1000
MTU = 32768  # large, so that Python keeps up with bulk data


def open_interface(name: str) -> int:
    descriptor = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(descriptor, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TUN | IFF_NO_PI))
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFMTU, struct.pack("16si20x", name.encode(), MTU))
    return descriptor


def carry(delay_seconds: float, one: int, other: int) -> None:
    far_end = {one: other, other: one}
    in_flight: deque[tuple[float, int, bytes]] = deque()
    while True:
        timeout = max(in_flight[0][0] - time.monotonic(), 0) if in_flight else None
        for end in select.select([one, other], [], [], timeout)[0]:
            in_flight.append((time.monotonic() + delay_seconds, far_end[end], os.read(end, MTU)))
        while in_flight and in_flight[0][0] <= time.monotonic():
            _, end, packet = in_flight.popleft()
            try:
                os.write(end, packet)
            except OSError:
                continue  # that interface is down, and the packet is lost as on a real wire


def main() -> None:
    ends = [open_interface(name) for name in sys.argv[2:]]
    print("ready", flush=True)
    carry(float(sys.argv[1]) / 1000, *ends)


if __name__ == "__main__":
    main()
