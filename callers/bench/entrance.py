"""The benchmark's Python caller. For each line of input it sends all the items of the case in the
current folder, checks the results, and prints how many there were.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import descriptor_pb2, message_factory

IN_FLIGHT = 64


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("input_type")
    parser.add_argument("output_type")
    parser.add_argument("--actor", help="ask this actor instead of sending a batch")
    args = parser.parse_args()

    files = descriptor_pb2.FileDescriptorSet.FromString(Path("types.binpb").read_bytes()).file
    types: dict[str, Any] = message_factory.GetMessages(list(files))
    batch_type = types["actorpool.v1.ForkJoinRequest"]
    results_type = types["actorpool.v1.ForkJoinResponse"]
    batch = batch_type.FromString(Path("request.binpb").read_bytes())
    expected = list(results_type.FromString(Path("response.binpb").read_bytes()).results)
    inputs = [types[args.input_type].FromString(item) for item in batch.items]

    channel = grpc.insecure_channel(args.target, [("grpc.max_receive_message_length", 64 << 20)])
    fork_join = channel.unary_unary(
        "/actorpool.v1.Pool/ForkJoin", batch_type.SerializeToString, results_type.FromString
    )
    ask_type = types["actorpool.v1.AskRequest"]
    ask = channel.unary_unary(
        "/actorpool.v1.Actors/Ask",
        ask_type.SerializeToString,
        types["actorpool.v1.AskResponse"].FromString,
    )

    def send(items: list[bytes]) -> list[bytes]:
        if args.actor is None:
            request = batch_type(worker=batch.worker, context_id=batch.context_id, items=items)
            return list(fork_join(request).results)
        replies: list[bytes] = []
        for first in range(0, len(items), IN_FLIGHT):
            some = items[first : first + IN_FLIGHT]
            calls = [ask.future(ask_type(name=args.actor, message=item)) for item in some]
            replies.extend(call.result().reply for call in calls)
        return replies

    for _ in sys.stdin:
        results = send([item.SerializeToString() for item in inputs])
        outputs = [types[args.output_type].FromString(result) for result in results]
        if results != expected:
            sys.exit("the results are not those of a direct call")
        print(len(outputs), flush=True)


if __name__ == "__main__":
    main()
