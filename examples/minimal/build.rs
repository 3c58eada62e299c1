fn main() {
    actorpool_worker::build::protos("proto");
}
