"""Each example, as a process, against three replicas."""

import math
import time

import grpc
import pytest

from actorpool.game.v1.grid_pb2 import Grid
from actorpool.workers.FindPath_typed_pb2 import FindPathShareContextRequest
from actorpool.workers.FindPath_typed_pb2_grpc import FindPathStub

from game import connect
from rig import PATIENCE_SECONDS, SERVICE_CONFIG, TICK_MS, Game, target, until

MISS = "a replica lacks the map"
OPENED = "opened the door"
ROUND_THE_WALL = 67 + 61 * math.sqrt(2)
THROUGH_THE_DOOR = 63
only_cpp = pytest.mark.parametrize("language", ["cpp"])


def planned(cost, npcs=64):
    return f"planned {npcs} of {npcs}; the first path costs {cost:.1f}"


def play_until(condition, game, cost, command="plan 64"):
    """Every tick must get its paths. `condition` is told whether any has met a miss."""
    missed = False

    def tick():
        nonlocal missed
        output = game.tick(command)
        assert output in ([planned(cost)], [MISS, planned(cost)])
        missed |= MISS in output
        return condition(missed)

    until(tick)


def settle(game, replicas, cost):
    """Plays until three ticks in a row go to the three replicas, and none lacks the map."""

    def clean_lap():
        before = [replica.paths_planned() for replica in replicas]
        outputs = [game.tick("plan 64") for _ in replicas]
        assert all(output[-1] == planned(cost) for output in outputs), outputs
        shares = [it.paths_planned() - was for it, was in zip(replicas, before, strict=True)]
        return shares == [64] * 3 and outputs == [[planned(cost)]] * 3

    until(clean_lap)


@pytest.fixture
def game(start_game, replicas):
    game = start_game()
    settle(game, replicas, ROUND_THE_WALL)
    return game


@pytest.fixture
def restart(replicas, start_replica):
    def restart(index):
        replicas[index].kill()
        replicas[index] = start_replica(listen=replicas[index].address)

    return restart


def test_a_patch_opens_the_door_on_every_replica(game, replicas):
    assert game.tick("open") == [OPENED]
    for _ in range(6):
        assert game.tick("plan 64") == [planned(THROUGH_THE_DOOR)]
    assert [replica.metric("contexts") for replica in replicas] == [2, 2, 2]
    game.child.stdin.close()
    assert game.child.wait(PATIENCE_SECONDS) == 0


def test_a_cold_replica_gets_the_patched_map_and_no_tick_is_lost(game, replicas, restart):
    assert game.tick("open") == [OPENED]
    restart(0)
    play_until(lambda missed: missed, game, THROUGH_THE_DOOR)
    assert replicas[0].calls("CONTEXT_NOT_FOUND") == 1
    for _ in range(6):
        assert game.tick("plan 64") == [planned(THROUGH_THE_DOOR)]
    assert replicas[0].paths_planned() > 0


def test_a_patch_whose_base_is_missing_still_opens_the_door(game, replicas, restart):
    restart(0)
    # Patches alone, so that one of them is the first call to reach the cold replica.
    until(lambda: game.tick("open") == [MISS, OPENED])
    settle(game, replicas, THROUGH_THE_DOOR)


def test_a_reply_may_be_larger_than_4_mib(game):
    # Each path has five waypoints or more, and takes over 35 bytes.
    assert game.tick("plan 120000") == [planned(ROUND_THE_WALL, 120000)]


def test_the_items_that_a_batch_lacks_are_counted_with_their_cause(
    cleanup, language, start_replica
):
    # The map and the queries fit a message, but not all of their paths.
    game = cleanup.enter_context(Game(language, [start_replica(max_message_size="16KiB")], TICK_MS))
    assert game.output() == []
    summary, failure = game.tick("plan 1000")
    done = int(summary.split()[1])
    assert 0 < done < 1000
    assert failure.startswith(f"{1000 - done} failed with TOO_LARGE: the reply")


def test_a_tick_ends_at_its_deadline_and_the_game_goes_on(start_game, replicas):
    game = start_game(tick_ms=100)
    for replica in replicas:
        replica.freeze()
    [failure] = game.tick("plan 64")
    assert failure.startswith("failed with code 4:")
    for replica in replicas:
        replica.thaw()
    until(lambda: game.tick("plan 64") == [planned(ROUND_THE_WALL)])


@pytest.mark.parametrize("code", ["UNAVAILABLE", "RESOURCE_EXHAUSTED"])
def test_a_refused_batch_is_retried_on_another_replica(game, replicas, start_refuser, code):
    replicas[0].kill()
    refuser = start_refuser(grpc.StatusCode[code], replicas[0].address)
    play_until(lambda _: refuser.refusals >= 3, game, ROUND_THE_WALL)

    # Larger than gRPC's default buffer for retries.
    before = refuser.refusals
    for _ in range(3):
        assert game.tick("plan 30000") == [planned(ROUND_THE_WALL, 30000)]
    assert refuser.refusals > before


def stream_once(game, replicas, cost):
    """Returns the index of the replica that ran the tick, which must be as 64 jobs."""
    before = [replica.calls() for replica in replicas]
    assert game.tick("stream 64") == [planned(cost)]
    after = [replica.calls() for replica in replicas]
    jobs = [now - was for now, was in zip(after, before, strict=True)]
    assert sorted(jobs) == [0] * (len(replicas) - 1) + [64]
    return jobs.index(64)


@only_cpp
def test_a_stream_stays_with_its_replica_and_sees_the_door_open(game, replicas):
    index = stream_once(game, replicas, ROUND_THE_WALL)
    assert game.tick("open") == [OPENED]
    assert stream_once(game, replicas, THROUGH_THE_DOOR) == index


@only_cpp
def test_a_stream_leaves_a_draining_replica(game, replicas):
    leaving = replicas.pop(stream_once(game, replicas, ROUND_THE_WALL))
    leaving.child.terminate()
    play_until(lambda _: leaving.child.poll() is not None, game, ROUND_THE_WALL, "stream 64")
    assert game.tick("stream 64") == [planned(ROUND_THE_WALL)]
    stream_once(game, replicas, ROUND_THE_WALL)


@only_cpp
def test_a_streams_failed_jobs_are_counted_with_their_cause(cleanup, language, spoiler):
    game = cleanup.enter_context(Game(language, [spoiler], TICK_MS))
    assert game.output() == []
    assert game.tick("stream 4") == [
        "planned 1 of 4; the first path costs 7.0",
        "2 failed with DEADLINE_PASSED: job 1",
        "1 failed with WORKER_PANICKED: job 2",
    ]


def evict_everything(replica):
    # The store keeps what was named within the last second.
    time.sleep(1.1)
    with connect(target([replica]), SERVICE_CONFIG) as channel:
        for cost in range(1, 33):
            grid = Grid(width=512, height=512, cells=bytes([cost]) * 512**2, skip_path_index=True)
            request = FindPathShareContextRequest(context=grid)
            FindPathStub(channel).ShareContext(request, timeout=PATIENCE_SECONDS)


@only_cpp
def test_a_stream_recovers_a_patched_map_that_was_evicted(game, replicas):
    assert game.tick("open") == [OPENED]
    index = stream_once(game, replicas, THROUGH_THE_DOOR)
    misses = replicas[index].calls("CONTEXT_NOT_FOUND")
    evict_everything(replicas[index])
    assert game.tick("stream 64") == [MISS, planned(THROUGH_THE_DOOR)]
    assert replicas[index].calls("CONTEXT_NOT_FOUND") == misses + 64
    assert stream_once(game, replicas, THROUGH_THE_DOOR) == index
