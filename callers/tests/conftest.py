from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import pytest

from actorpool.game.v1.path_pb2 import Path
from actorpool.v1.pool_pb2 import DispatchStreamResponse, Failure, StreamReply
from actorpool.workers.FindPath_typed_pb2 import FindPathShareContextResponse

from rig import FREE_PORT, TICK_MS, Game, Replica


class Impostor(grpc.GenericRpcHandler):
    """A gRPC server in place of a replica."""

    def __init__(self, address):
        self._server = grpc.server(ThreadPoolExecutor(1), [self])
        port = self._server.add_insecure_port(address)
        self.address = f"{address.split(':')[0]}:{port}"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(None).wait()


class Spoiler(Impostor):
    """Takes any map. Of a stream's four jobs, it fails all but the first."""

    def service(self, details):
        if details.method.endswith("/DispatchStream"):
            return grpc.stream_stream_rpc_method_handler(self._answer)
        shared = FindPathShareContextResponse(context_id="any").SerializeToString()
        return grpc.unary_unary_rpc_method_handler(lambda *_: shared)

    def _answer(self, requests, _call):
        replies = [StreamReply(id=0, output=Path(reached=True, length=7).SerializeToString())]
        late, panicked = (4, "DEADLINE_PASSED"), (13, "WORKER_PANICKED")
        for job, (code, reason) in enumerate([late, panicked, late], start=1):
            failure = Failure(code=code, reason=reason, message=f"job {job}")
            replies.append(StreamReply(id=job, failure=failure))
        for _ in requests:
            yield DispatchStreamResponse(replies=replies).SerializeToString()


class Refuser(Impostor):
    """Fails every call with one code, and counts them."""

    def __init__(self, address, code):
        super().__init__(address)
        self.refusals = 0
        self._code = code

    def service(self, _details):
        return grpc.unary_unary_rpc_method_handler(self._refuse)

    def _refuse(self, _request, call):
        self.refusals += 1
        call.abort(self._code, "refused")


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start_replica(cleanup):
    return lambda **settings: cleanup.enter_context(Replica(**settings)).ready()


@pytest.fixture
def start_refuser(cleanup):
    return lambda code, address=FREE_PORT: cleanup.enter_context(Refuser(address, code))


@pytest.fixture
def spoiler(cleanup):
    return cleanup.enter_context(Spoiler(FREE_PORT))


@pytest.fixture
def replicas(start_replica):
    # A small store, which a test can fill.
    return [start_replica(context_memory="4MiB") for _ in range(3)]


@pytest.fixture(params=["python", "cpp"])
def language(request):
    return request.param


@pytest.fixture
def start_game(cleanup, language, replicas):
    def start(tick_ms=TICK_MS):
        game = cleanup.enter_context(Game(language, replicas, tick_ms))
        assert game.output() == []
        return game

    return start
