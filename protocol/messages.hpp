#pragma once

// The messages of gpud.capnp as plain values. The schema explains each field. Decoding checks only
// structure: ids, enums and views are the receiver's to check.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "protocol/build.hpp"
#include "protocol/counters.hpp"
#include "protocol/device_info.hpp"
#include "protocol/error.hpp"
#include "protocol/preface.hpp"
#include "protocol/program.hpp"

namespace gpud::core {

constexpr size_t max_batch_commands = 4096;
constexpr size_t max_op_inputs = 8;
constexpr size_t max_op_attributes = 8;

/// Even an empty buffer takes host memory, so a session's are counted.
inline void require_room_for_buffer(size_t held) {
  constexpr size_t limit = size_t{1} << 20;
  if (held >= limit) fail(ErrorKind::out_of_memory, "a session holds at most ", limit, " buffers");
}

using TicketId = uint64_t;

/// Ids from here on are the daemon's, for a program's intermediate results.
constexpr BufferId first_reserved_buffer = BufferId{1} << 63;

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
  std::vector<Node> nodes;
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

using Command = std::variant<Allocate, Release, Write, Apply, Read, Sync, Define, Replay, Forget,
                             SetFusion, Count, SetTiming, Verify>;

struct Greeting {
  uint16_t protocol = protocol_version;
  std::string software = GPUD_VERSION;
  uint64_t features = 0;
};

struct Batch {
  std::vector<Command> commands;
};

struct ListDevices {};

struct Compile {
  std::string device;
  std::variant<SourceFile, Apply> subject;
};

using Request = std::variant<Greeting, Batch, ListDevices, Compile>;

struct Welcome {
  Greeting greeting;
  std::optional<DeviceInfo> device;
};

struct Goodbye {
  Error error;
};

struct Result {
  TicketId ticket;
  bool last;
  std::optional<Error> error;
};

using Reply = std::variant<Welcome, Goodbye, Result, DeviceList, Build>;

}  // namespace gpud::core
