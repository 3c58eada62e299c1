// A game loop that plans its NPCs' paths on actorpool.
//
// Each line of input is one tick: `plan NPCS`, `stream NPCS`, or `open` for the door.

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "path_stream.h"
#include "shared_map.h"

namespace {

constexpr int kMaxMessageBytes = 64 << 20;
constexpr int kKeepaliveMillis = 1000;
constexpr uint32_t kSide = 64, kWallX = 32;
constexpr uint8_t kWall = 0, kFloor = 1;

[[noreturn]] void Quit(const std::string& message) {
  std::cerr << message << '\n';
  std::exit(EXIT_FAILURE);
}

std::shared_ptr<grpc::Channel> Connect(const std::string& target, const std::string& config_path) {
  std::ostringstream config;
  if (!(config << std::ifstream(config_path).rdbuf())) Quit("cannot read " + config_path);
  grpc::ChannelArguments arguments;
  arguments.SetServiceConfigJSON(config.str());
  // By default a reply may have 4 MiB, and a request over 256 KiB is never retried.
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  arguments.SetInt(GRPC_ARG_PER_RPC_RETRY_BUFFER_SIZE, kMaxMessageBytes);
  // The stream has no deadline, so only pings can tell that its replica has gone silent.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMillis);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 2 * kKeepaliveMillis);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (const std::string list = "ipv4:"; target.rfind(list, 0) == 0) {
    // gRPC would send the whole list as the host's name, which HTTP/2 does not allow.
    const std::string first = target.substr(0, target.find(',')).substr(list.size());
    arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, first);
  }
  return grpc::CreateCustomChannel(target, grpc::InsecureChannelCredentials(), arguments);
}

// The wall between them has a shut door at the top and a gap at the bottom.
game::Grid TwoRooms() {
  std::string cells(kSide * kSide, kFloor);
  for (uint32_t y = 0; y < kSide - 1; ++y) cells[y * kSide + kWallX] = kWall;
  game::Grid grid;
  grid.set_width(kSide);
  grid.set_height(kSide);
  grid.set_cells(cells);
  return grid;
}

template <typename Planner>
grpc::Status Plan(Planner& planner, int npcs, Clock::duration time) {
  Queries queries(npcs);
  for (int npc = 0; npc < npcs; ++npc) {
    queries[npc].mutable_start()->set_y(npc % kSide);
    queries[npc].mutable_goal()->set_x(kSide - 1);
  }
  Plans plans;
  grpc::Status status = planner.Plan(queries, Clock::now() + time, &plans);
  if (!status.ok()) return status;
  const auto planned = std::count_if(plans.paths.begin(), plans.paths.end(),
                                     [](const game::Path& path) { return path.has_reached(); });
  std::cout << "planned " << planned << " of " << npcs << "; the first path costs " << std::fixed
            << std::setprecision(1) << plans.paths.front().length() << '\n';
  for (const auto& [reason, failed] : plans.failures) {
    std::cout << failed.count << " failed with " << reason << ": " << failed.first_message << '\n';
  }
  return status;
}

grpc::Status Tick(SharedMap& world, PathStream& stream, const std::string& command,
                  Clock::duration time) {
  std::string verb;
  int npcs = 0;
  std::istringstream(command) >> verb >> npcs;
  if (verb == "plan" && npcs > 0) return Plan(world, npcs, time);
  if (verb == "stream" && npcs > 0) return Plan(stream, npcs, time);
  if (verb != "open") Quit("expected `plan NPCS`, `stream NPCS` or `open`");
  grpc::Status status = world.SetCost(kWallX, 0, kFloor);
  if (status.ok()) std::cout << "opened the door\n";
  return status;
}

// After a failure the NPCs keep their old paths, and the game goes on.
void ReportFailure(const grpc::Status& status) {
  if (status.ok()) return;
  std::cout << "failed with code " << status.error_code() << ": " << status.error_message() << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) Quit("usage: game SERVICE_CONFIG TARGET REPLICAS TICK_MS");
  const int replicas = std::atoi(argv[3]), tick_ms = std::atoi(argv[4]);
  if (replicas < 1 || tick_ms < 1) Quit("REPLICAS and TICK_MS must be at least 1");

  const auto channel = Connect(argv[2], argv[1]);
  SharedMap world(channel, replicas, TwoRooms());
  PathStream stream(channel, world);
  while (true) {
    ReportFailure(world.ShareIfNeeded());
    std::cout << "ready" << std::endl;
    std::string command;
    if (!std::getline(std::cin, command)) break;
    ReportFailure(Tick(world, stream, command, std::chrono::milliseconds(tick_ms)));
  }
}
