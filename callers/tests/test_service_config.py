"""What the service config retries, and what it must not."""

import importlib

import grpc
import pytest

from actorpool.diagnostics.v1.probe_pb2 import ProbeRequest
from actorpool.v1.pool_pb2 import DispatchRequest
from actorpool.v1.pool_pb2_grpc import PoolStub

from game import connect
from rig import BUILD, PATIENCE_SECONDS, SERVICE_CONFIG, target, until


def exported_methods():
    for file in (BUILD / "python").rglob("*_pb2.py"):
        module = ".".join(file.relative_to(BUILD / "python").with_suffix("").parts)
        for service in importlib.import_module(module).DESCRIPTOR.services_by_name.values():
            yield from (f"/{service.full_name}/{method.name}" for method in service.methods)


def is_a_pure_job(method):
    _, service, name = method.split("/")
    if service == "actorpool.v1.Pool":
        return name in {"Dispatch", "ForkJoin", "ShareContext"}
    # Probe shows how a deployment behaves, which retries would hide.
    return service.startswith("actorpool.workers.") and service != "actorpool.workers.Probe"


def test_pure_jobs_are_retried_once_and_nothing_else_is(start_refuser):
    refuser = start_refuser(grpc.StatusCode.UNAVAILABLE)
    attempts = {}
    for method in exported_methods():
        refuser.refusals = 0
        # A new channel has a full budget of retries.
        with connect(target([refuser]), SERVICE_CONFIG) as channel, pytest.raises(grpc.RpcError):
            channel.unary_unary(method)(b"", timeout=PATIENCE_SECONDS)
        attempts[method] = refuser.refusals
    assert attempts == {method: 2 if is_a_pure_job(method) else 1 for method in attempts}
    assert attempts["/actorpool.v1.Actors/Spawn"] == attempts["/actorpool.actors.Referee/Ask"] == 1


def test_a_real_refusal_is_one_that_grpc_retries(start_replica):
    replica = start_replica(diagnostics="true", max_stuck_threads="1", stuck_grace="10ms")
    with connect(target([replica]), SERVICE_CONFIG) as channel:

        def probe(seconds, **fields):
            job = DispatchRequest(worker="Probe", input=ProbeRequest(**fields).SerializeToString())
            return PoolStub(channel).Dispatch.future(job, timeout=seconds)

        endless = probe(PATIENCE_SECONDS, spin_micros=PATIENCE_SECONDS * 10**6, ignore_cancel=True)
        until(lambda: replica.metric("running") == 1)
        endless.cancel()
        until(lambda: probe(PATIENCE_SECONDS).code() == grpc.StatusCode.UNAVAILABLE)
    assert replica.metric("calls_total", "WORKER_UNAVAILABLE") == 2
