from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import pytest

from rig import FREE_PORT, TICK_MS, Game, Replica


class Refuser(grpc.GenericRpcHandler):
    """A gRPC server that fails every call with one code, and counts them."""

    def __init__(self, address, code):
        self.refusals = 0
        self._code = code
        self.server = grpc.server(ThreadPoolExecutor(1), [self])
        port = self.server.add_insecure_port(address)
        self.address = f"{address.split(':')[0]}:{port}"
        self.server.start()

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
    def start(code, address=FREE_PORT):
        refuser = Refuser(address, code)
        cleanup.callback(lambda: refuser.server.stop(None).wait())
        return refuser

    return start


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
