// What a tick asks for, and what it gets.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "actorpool/game/v1/path.pb.h"

namespace game = actorpool::game::v1;

using Queries = std::vector<game::PathQuery>;

struct Plans {
  struct Failed {
    uint32_t count;
    std::string first_message;
  };

  void NoteFailure(const std::string& reason, const std::string& message, uint32_t count) {
    failures.try_emplace(reason, Failed{0, message}).first->second.count += count;
  }

  // One for each query. A path that was not planned lacks `reached`.
  std::vector<game::Path> paths;
  // By reason, such as DEADLINE_PASSED.
  std::map<std::string, Failed> failures;
};
