#pragma once

#include <list>
#include <optional>

#include "script.hpp"

namespace gpud::ggml {

/// Runs scripts as programs, so that one which comes again is not sent again.
class Programs {
 public:
  explicit Programs(Session session) : session_(std::move(session)) {}

  void run(const Script& script);

  /// A program holds on to its memory, so those that use this go.
  void forget(const Tensor* memory);

 private:
  /// A program that captures its places, apart from its arguments.
  struct Recording {
    std::vector<Place> places;
    std::vector<bool> is_argument;
    Program program;

    bool takes(const std::vector<Place>& others) const;
  };

  struct Entry {
    std::vector<Instruction> instructions;
    std::vector<Place> last_places;
    bool has_settled = false;  // the last two runs had the same places
    std::optional<Recording> exact, general;
  };

  Entry& entry_for(const Script& script);
  const Recording& recording_for(Entry& entry, const Script& script);
  Recording record(const Script& script, std::vector<bool> is_argument);

  Session session_;
  std::list<Entry> entries_;  // the last used first
};

}  // namespace gpud::ggml
