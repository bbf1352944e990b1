#pragma once

// The messages of gpud.capnp as plain values. The schema explains each field. Decoding checks only
// structure: ids, enums and views are the receiver's to check.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/content_hash.hpp"
#include "base/error.hpp"
#include "protocol/ops/device_info.hpp"
#include "protocol/ops/program.hpp"
#include "protocol/wire/build.hpp"
#include "protocol/wire/counters.hpp"
#include "protocol/wire/profile.hpp"
#include "protocol/wire/session_limits.hpp"
#include "protocol/wire/usage.hpp"
#include "protocol/wire/version.hpp"

namespace gpud::core {

constexpr size_t max_batch_commands = 4096;
constexpr size_t max_op_inputs = 8;
constexpr size_t max_op_attributes = 8;

using TicketId = uint64_t;

struct Allocate {
  BufferId buffer;
  uint64_t size;
};

struct Release {
  BufferId buffer;
};

struct Write {
  BufferId buffer;
  uint64_t offset;
  uint64_t size;
};

struct WriteCompressed {
  Write write;
  uint64_t compressed_size;
};

struct Apply {
  Op op;
  std::vector<TensorRef> inputs;
  TensorRef output;
  Attributes attributes;
};

struct Read {
  TicketId ticket;
  BufferId buffer;
  uint64_t offset;
  uint64_t size;
};

struct Sync {
  TicketId ticket;
};

struct Define {
  ProgramId program;
  std::vector<Statement> statements;
};

struct Replay {
  ProgramId program;
  std::vector<TensorRef> arguments;
};

struct Forget {
  ProgramId program;
};

struct SetFusion {
  bool enabled;
};

struct Count {
  TicketId ticket;
  Counter counter;
};

struct SetTiming {
  bool enabled;
};

struct Verify {
  TicketId ticket;
  Op op;
  DType dtype;
};

struct Weight {
  BufferId buffer;
  uint64_t offset;
  uint64_t size;
  ContentHash hash;
};

struct Load {
  TicketId ticket;
  Weight weight;
};

struct Store {
  Weight weight;
};

struct Reserve {
  TicketId ticket;
  Replay replay;
  bool runs;
};

struct SetProfiling {
  ProfileDetail detail;
};

struct TakeProfile {
  TicketId ticket;
};

struct DefineKernel {
  TicketId ticket;
  KernelId kernel;
  uint64_t size;
  uint64_t name_size;
  uint64_t entry_size;
};

struct RunKernel {
  KernelSetup setup;
  std::vector<TensorRef> inputs;
};

struct ForgetKernel {
  KernelId kernel;
};

/// In the order of their numbers on the wire.
using Command =
    std::variant<Allocate, Release, Write, Apply, Read, Sync, Define, Replay, Forget, SetFusion,
                 Count, SetTiming, Verify, Load, Store, Reserve, SetProfiling, TakeProfile,
                 WriteCompressed, DefineKernel, RunKernel, ForgetKernel>;

/// Null unless it is one, compressed or not.
inline const Write* write_in(const Command& command) {
  const auto* compressed = std::get_if<WriteCompressed>(&command);
  return compressed ? &compressed->write : std::get_if<Write>(&command);
}

/// How much of its frame's payload the command takes.
inline uint64_t payload_size_of(const Command& command) {
  if (const auto* write = std::get_if<Write>(&command)) return write->size;
  if (const auto* definition = std::get_if<DefineKernel>(&command)) return definition->size;
  const auto* compressed = std::get_if<WriteCompressed>(&command);
  return compressed ? compressed->compressed_size : 0;
}

struct Greeting {
  uint16_t protocol = protocol_version;
  std::string software = GPUD_VERSION;
  uint64_t features = 0;
};

constexpr uint64_t any_crowding = UINT64_MAX;

struct Hello {
  Greeting greeting;
  std::string session;
  uint64_t received = 0;
  uint64_t crowding_below = any_crowding;
};

struct Batch {
  std::vector<Command> commands;
};

struct ListDevices {};

struct Compile {
  std::string device;
  std::variant<SourceFile, Apply> subject;
};

struct ListUsage {};

struct Cancel {
  uint64_t through;
};

struct Close {};

using Request = std::variant<Hello, Batch, ListDevices, Compile, ListUsage, Cancel, Close>;

struct Welcome {
  Greeting greeting;
  std::optional<DeviceInfo> device;
  std::string session;
  uint64_t received = 0;
  SessionLimits limits;
  bool caches_weights = false;
};

struct Goodbye {
  Error error;
};

struct Result {
  TicketId ticket;
  bool last;
  std::optional<Error> error;
};

struct Draining {};

struct Declined {
  DeviceKind kind = DeviceKind::gpu;
  uint64_t crowding = 0;
};

struct ProfilePart {
  TicketId ticket;
  bool last;
  std::vector<ProfiledLaunch> launches;
  OmittedLaunches omitted;
  double clock = 0;
  std::vector<BusySpan> spans{};
};

struct DefinedKernel {
  TicketId ticket;
  KernelSignature signature;
  std::string log;
};

using Reply = std::variant<Welcome, Goodbye, Result, DeviceList, Build, UsageList, Draining,
                           Declined, ProfilePart, DefinedKernel>;

}  // namespace gpud::core
