"""A map that the game owns and the replicas cache."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import grpc

from actorpool.game.v1.grid_pb2 import Grid, GridEdit, GridEdits
from actorpool.game.v1.path_pb2 import PathQuery
from actorpool.workers.FindPath_typed_pb2 import (
    FindPathForkJoinRequest,
    FindPathForkJoinResponse,
    FindPathShareContextRequest,
)
from actorpool.workers.FindPath_typed_pb2_grpc import FindPathStub

# Preparing a map may take far longer than a tick.
SHARE_SECONDS = 30


class SharedMap:
    """Keeps the current Grid, given as `cells`, so that any replica can be sent it at any time."""

    def __init__(self, channel: grpc.Channel, replicas: int, grid: Grid) -> None:
        self._stub = FindPathStub(channel)
        self._replicas = replicas
        self._grid = grid
        # Empty while some replica is known to lack the current map.
        self._id = ""

    def share_if_needed(self) -> None:
        """Call this between ticks."""
        if not self._id:
            # The whole map has another id than the patches that led to it.
            self._id = self._share_with_all(FindPathShareContextRequest(context=self._grid))

    def set_cost(self, x: int, y: int, cost: int) -> None:
        """Changes one cell, here and on the replicas."""
        cells = bytearray(self._grid.cells)
        cells[y * self._grid.width + x] = cost
        self._grid.cells = bytes(cells)

        # Whatever becomes of the patch, the old id must not be used again.
        base_id, self._id = self._id, ""
        if base_id:
            patch = GridEdits(edits=[GridEdit(x=x, y=y, cost=cost)])
            request = FindPathShareContextRequest(base_id=base_id, patch=patch)
            with self._noting_a_miss():
                self._id = self._share_with_all(request)

    def plan(self, queries: Sequence[PathQuery], seconds: float) -> FindPathForkJoinResponse:
        """Plans as many of the paths as fit in the time. `failures` lists the others."""
        request = FindPathForkJoinRequest(items=queries, context_id=self._id, allow_partial=True)
        deadline = time.monotonic() + seconds
        if self._id:
            with self._noting_a_miss():
                return self._stub.ForkJoin(request, timeout=seconds)
        # A call that carries the map works on whichever replica it reaches.
        request.context.CopyFrom(self._grid)
        return self._stub.ForkJoin(request, timeout=deadline - time.monotonic())

    def _share_with_all(self, request: FindPathShareContextRequest) -> str:
        # Round robin cannot aim a call, but this many in a row reach every replica.
        for _ in range(self._replicas):
            reply = self._stub.ShareContext(request, timeout=SHARE_SECONDS)
        return reply.context_id

    @contextmanager
    def _noting_a_miss(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            # CONTEXT_NOT_FOUND is the only failure with this code.
            if error.code() != grpc.StatusCode.FAILED_PRECONDITION:
                raise
            print("a replica lacks the map")
            self._id = ""
