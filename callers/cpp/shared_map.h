// A map that the game owns and the replicas cache.
#pragma once

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <iostream>
#include <memory>
#include <string>
#include <utility>

#include "actorpool/workers/FindPath_typed.grpc.pb.h"
#include "plans.h"

namespace workers = actorpool::workers;

using Clock = std::chrono::system_clock;

// The code of CONTEXT_NOT_FOUND, and of no other failure.
constexpr grpc::StatusCode kContextNotFound = grpc::FAILED_PRECONDITION;

// Keeps the current Grid, given as `cells`, so that any replica can be sent it at any time.
class SharedMap {
 public:
  SharedMap(const std::shared_ptr<grpc::Channel>& channel, int replicas, game::Grid grid)
      : stub_(workers::FindPath::NewStub(channel)), replicas_(replicas), grid_(std::move(grid)) {}

  // Empty while some replica is known to lack the current map.
  const std::string& id() const { return id_; }

  void NoteMiss() {
    std::cout << "a replica lacks the map\n";
    id_.clear();
  }

  // Call this between ticks.
  grpc::Status ShareIfNeeded() {
    if (!id_.empty()) return grpc::Status::OK;
    // The whole map has another id than the patches that led to it.
    workers::FindPathShareContextRequest request;
    *request.mutable_context() = grid_;
    return ShareWithAll(request);
  }

  // Changes one cell, here and on the replicas.
  grpc::Status SetCost(uint32_t x, uint32_t y, uint8_t cost) {
    grid_.mutable_cells()->at(y * grid_.width() + x) = static_cast<char>(cost);
    if (id_.empty()) return grpc::Status::OK;

    workers::FindPathShareContextRequest request;
    // Whatever becomes of the patch, the old id must not be used again.
    request.set_base_id(std::exchange(id_, ""));
    game::GridEdit* edit = request.mutable_patch()->add_edits();
    edit->set_x(x);
    edit->set_y(y);
    edit->set_cost(cost);
    grpc::Status status = ShareWithAll(request);
    if (status.error_code() != kContextNotFound) return status;
    NoteMiss();
    return grpc::Status::OK;
  }

  // Plans as many of the paths as fit in the time, as one batch.
  grpc::Status Plan(const Queries& queries, Clock::time_point deadline, Plans* plans) {
    workers::FindPathForkJoinRequest request;
    request.mutable_items()->Add(queries.begin(), queries.end());
    request.set_allow_partial(true);
    if (!id_.empty()) {
      request.set_context_id(id_);
      grpc::Status status = ForkJoin(request, deadline, plans);
      if (status.error_code() != kContextNotFound) return status;
      NoteMiss();
    }
    // A call that carries the map works on whichever replica it reaches.
    *request.mutable_context() = grid_;
    return ForkJoin(request, deadline, plans);
  }

 private:
  // Preparing a map may take far longer than a tick.
  static constexpr std::chrono::seconds kShareTime{30};

  grpc::Status ShareWithAll(const workers::FindPathShareContextRequest& request) {
    workers::FindPathShareContextResponse reply;
    // Round robin cannot aim a call, but this many in a row reach every replica.
    for (int sent = 0; sent < replicas_; ++sent) {
      grpc::ClientContext call;
      call.set_deadline(Clock::now() + kShareTime);
      grpc::Status status = stub_->ShareContext(&call, request, &reply);
      if (!status.ok()) return status;
    }
    id_ = reply.context_id();
    return grpc::Status::OK;
  }

  grpc::Status ForkJoin(const workers::FindPathForkJoinRequest& request,
                        Clock::time_point deadline, Plans* plans) {
    grpc::ClientContext call;
    call.set_deadline(deadline);
    workers::FindPathForkJoinResponse reply;
    grpc::Status status = stub_->ForkJoin(&call, request, &reply);
    *plans = Plans();
    plans->paths.assign(reply.results().begin(), reply.results().end());
    for (const auto& range : reply.failures()) {
      plans->NoteFailure(range.reason(), range.message(), range.count());
    }
    return status;
  }

  std::unique_ptr<workers::FindPath::Stub> stub_;
  int replicas_;
  game::Grid grid_;
  std::string id_;
};
