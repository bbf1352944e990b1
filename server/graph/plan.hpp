#pragma once

#include <memory>

#include "server/graph/graph.hpp"

namespace gpud::core::server {

/// A graph's launches and the layout of its memory, for any numbers that its worksheet accepts.
///
/// A run's memory is a list of areas: the given buffers, then the tables, the reports, and the
/// parts of the arena, which holds the temporaries.
struct Plan {
  /// An operand, whose layout is a position in `layouts`. Most layouts come many times.
  struct Tensor {
    StorageId storage;
    uint32_t layout;
    bool is_output = false;
  };

  /// Where a storage is.
  struct Home {
    uint32_t area = 0;
    uint64_t offset = 0;
  };

  struct Launch {
    /// Without the values of its operands and constants. Those are listed here: the task's own, and
    /// then each sibling's.
    Task task;
    std::vector<Tensor> operands;
    std::vector<Term> constants;
    std::vector<CallId> calls;
    CallId main_call = 0;  // the one that it is named after in an error
    bool waits = true;     // as in BoundTask
  };

  /// What a call reads and writes, whatever became of its work. A failure spreads by these.
  struct Effect {
    Op op;
    std::vector<Tensor> inputs;  // a user's kernel writes those that are marked as outputs
    Tensor output;
    /// Of an IndexCheck.
    std::optional<std::pair<Tensor, Term>> check;
  };

  /// As in Storage.
  struct GivenBuffer {
    Term zeroed;
    Term defined;
  };

  uint32_t tables_area() const { return static_cast<uint32_t>(given.size()); }
  uint32_t reports_area() const { return tables_area() + 1; }
  uint32_t first_arena_area() const { return tables_area() + 2; }

  /// About in proportion to the host's memory that it takes.
  size_t weight() const {
    return launches.size() + effects.size() / 4 + worksheet->length() / 16 + tables.size() / 1024;
  }

  std::shared_ptr<const Worksheet> worksheet;
  std::vector<Layout> layouts;
  std::vector<Launch> launches;
  std::vector<Effect> effects;  // by call
  std::vector<CallId> checked_calls;
  std::vector<GivenBuffer> given;

  std::vector<Home> homes;  // by storage
  std::vector<std::byte> tables;
  uint64_t reports_size = 0;
  std::vector<uint64_t> arena;  // the size of each part
};

}  // namespace gpud::core::server
