"""A game loop that plans its NPCs' paths on actorpool.

Each line of input is one tick: `plan NPCS`, or `open` for the door.
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import grpc

from actorpool.game.v1.grid_pb2 import Grid, Point
from actorpool.game.v1.path_pb2 import PathQuery

from shared_map import SharedMap

MAX_MESSAGE_BYTES = 64 << 20
SIDE = 64
WALL_X = 32
WALL, FLOOR = 0, 1


def connect(target: str, service_config: Path) -> grpc.Channel:
    options: list[tuple[str, str | int]] = [
        ("grpc.service_config", service_config.read_text()),
        # By default a reply may have 4 MiB, and a request over 256 KiB is never retried.
        ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
        ("grpc.per_rpc_retry_buffer_size", MAX_MESSAGE_BYTES),
    ]
    if target.startswith("ipv4:"):
        # gRPC would send the whole list as the host's name, which HTTP/2 does not allow.
        options.append(("grpc.default_authority", target.removeprefix("ipv4:").split(",")[0]))
    return grpc.insecure_channel(target, options)


def two_rooms() -> Grid:
    """The wall between them has a shut door at the top and a gap at the bottom."""
    cells = bytearray([FLOOR]) * (SIDE * SIDE)
    for y in range(SIDE - 1):
        cells[y * SIDE + WALL_X] = WALL
    return Grid(width=SIDE, height=SIDE, cells=bytes(cells))


def plan(world: SharedMap, npcs: int, seconds: float) -> None:
    goal = Point(x=SIDE - 1, y=0)
    queries = [PathQuery(start=Point(x=0, y=npc % SIDE), goal=goal) for npc in range(npcs)]
    reply = world.plan(queries, seconds)
    planned = npcs - sum(failed.count for failed in reply.failures)
    print(f"planned {planned} of {npcs}; the first path costs {reply.results[0].length:.1f}")
    for reason in sorted({failed.reason for failed in reply.failures}):
        ranges = [failed for failed in reply.failures if failed.reason == reason]
        print(f"{sum(failed.count for failed in ranges)} failed with {reason}: {ranges[0].message}")


def tick(world: SharedMap, command: str, seconds: float) -> None:
    match command.split():
        case ["plan", npcs] if npcs.isdecimal() and int(npcs) > 0:
            plan(world, int(npcs), seconds)
        case ["open"]:
            world.set_cost(WALL_X, 0, FLOOR)
            print("opened the door")
        case _:
            sys.exit(f"expected `plan NPCS` or `open`, not {command!r}")


@contextmanager
def reporting_failure() -> Iterator[None]:
    """After a failure the NPCs keep their old paths, and the game goes on."""
    try:
        yield
    except grpc.RpcError as error:
        print(f"failed with code {error.code().value[0]}: {error.details()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("service_config", type=Path)
    parser.add_argument("target", help="such as dns:///actorpool:50051 or ipv4:ADDRESS,ADDRESS")
    parser.add_argument("replicas", type=int, help="how many the target names")
    parser.add_argument("tick_ms", type=int, help="the deadline of a tick's paths")
    args = parser.parse_args()
    if min(args.replicas, args.tick_ms) < 1:
        parser.error("replicas and tick_ms must be at least 1")

    with connect(args.target, args.service_config) as channel:
        world = SharedMap(channel, args.replicas, two_rooms())
        while True:
            with reporting_failure():
                world.share_if_needed()
            print("ready", flush=True)
            if not (command := sys.stdin.readline()):
                break
            with reporting_failure():
                tick(world, command, args.tick_ms / 1000)


if __name__ == "__main__":
    main()
