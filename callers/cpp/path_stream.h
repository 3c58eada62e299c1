// Paths over DispatchStream, which costs far less for each job than a call does.
#pragma once

#include <algorithm>

#include "actorpool/v1/pool.grpc.pb.h"
#include "shared_map.h"

namespace pool = actorpool::v1;

// Keeps one stream open from tick to tick, and so stays with one replica while that serves it.
// Reading blocks: the server answers by the deadline, but a frozen one stalls a tick for up to 3 s.
class PathStream {
 public:
  PathStream(const std::shared_ptr<grpc::Channel>& channel, SharedMap& map)
      : stub_(pool::Pool::NewStub(channel)), map_(map) {}
  ~PathStream() { Close(); }

  // Plans each path as a job of its own. A job cannot carry the map, and gRPC does not retry it, so
  // if the replica lacks the map, refuses jobs or ends the stream, this tick's paths go as a batch.
  grpc::Status Plan(const Queries& queries, Clock::time_point deadline, Plans* plans) {
    if (!map_.id().empty() && Exchange(Jobs(queries, deadline), plans)) return grpc::Status::OK;
    return map_.Plan(queries, deadline, plans);
  }

 private:
  using Request = pool::DispatchStreamRequest;
  using Response = pool::DispatchStreamResponse;

  Request Jobs(const Queries& queries, Clock::time_point deadline) const {
    const int64_t micros_left = (deadline - Clock::now()) / std::chrono::microseconds(1);
    Request request;
    for (size_t index = 0; index < queries.size(); ++index) {
      pool::StreamJob* job = request.add_jobs();
      job->set_id(index);
      job->set_worker("FindPath");
      job->set_input(queries[index].SerializeAsString());
      job->set_context_id(map_.id());
      // 0 would ask for the server's default.
      job->set_timeout_micros(std::max<int64_t>(micros_left, 1));
    }
    return request;
  }

  // Returns whether every job had its reply, and none is worth sending again.
  bool Exchange(const Request& request, Plans* plans) {
    if (!stream_) {
      call_ = std::make_unique<grpc::ClientContext>();
      stream_ = stub_->DispatchStream(call_.get());
    }
    *plans = Plans();
    plans->paths.resize(request.jobs_size());
    int unanswered = request.jobs_size();
    bool missed = false, refused = false, closing = false;
    Response response;
    // If the write fails, so does the read.
    stream_->Write(request);
    while (unanswered > 0 && stream_->Read(&response)) {
      closing |= response.closing();
      unanswered -= response.replies_size();
      for (const pool::StreamReply& reply : response.replies()) {
        const int code = reply.failure().code();
        missed |= code == kContextNotFound;
        refused |= code == grpc::UNAVAILABLE || code == grpc::RESOURCE_EXHAUSTED;
        if (reply.has_output()) {
          plans->paths.at(reply.id()).ParseFromString(reply.output());
        } else {
          plans->NoteFailure(reply.failure().reason(), reply.failure().message(), 1);
        }
      }
    }
    if (closing || refused || unanswered > 0) Close();
    if (missed) map_.NoteMiss();
    return unanswered == 0 && !missed && !refused;
  }

  // No reply is awaited any more, so hanging up loses nothing.
  void Close() {
    if (!stream_) return;
    call_->TryCancel();
    stream_->Finish();
    stream_.reset();
  }

  std::unique_ptr<pool::Pool::Stub> stub_;
  SharedMap& map_;
  std::unique_ptr<grpc::ClientContext> call_;
  std::unique_ptr<grpc::ClientReaderWriter<Request, Response>> stream_;
};
