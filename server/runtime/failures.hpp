#pragma once

#include <deque>
#include <set>

#include "protocol/wire/messages.hpp"
#include "server/runtime/damage.hpp"
#include "server/runtime/reports.hpp"

namespace gpud::core::server {

/// The error of a command, as the client will see it.
Failure failure_of(std::string_view name, uint64_t command, const Error& error);

/// A run of a plan, as far as failures go.
struct Outcome {
  std::shared_ptr<const Plan> plan;
  Words numbers;
  std::vector<BufferId> buffers;
  std::vector<uint64_t> commands;  // as in Work
  Reports::Position reports;

  /// The calls whose work did not all run, and the storages that it left unwritten.
  std::map<CallId, Failure> failed;
  std::set<StorageId> unwritten;
};

/// Which bytes of a session's buffers hold an error in place of a result.
///
/// Work runs whatever its inputs hold, and failures are traced beside it, from the ops' effects.
/// Whether an index was bad is known only once the device is waited for. So from a run that checks
/// indices until the next question, what happens is only written down, and is then gone through.
class Failures {
 public:
  explicit Failures(Reports& reports) : reports_(reports) {}

  /// For the next sync, unless another answer has told the client of it by then.
  void add_unreported(uint64_t command, const Failure& failure);
  void note_reported(const Failure& failure);

  /// The views have passed check_view.
  void mark(BufferId buffer, const View& view, const Failure& failure);
  void repair(BufferId buffer, const View& view);
  void forget(BufferId buffer);

  /// False if a run of the plan that goes well can change nothing here.
  bool is_affected_by(const Plan& plan, std::span<const BufferId> buffers) const;
  void add(Outcome outcome);

  /// Whether the methods below would wait for the device.
  bool is_behind() const { return !pending_.empty(); }
  /// Whether so much is written down that it is time to.
  bool is_far_behind() const;
  void catch_up();

  /// Null if the view is sound.
  Failure find(BufferId buffer, const View& view);

  /// The earliest since the last call, or null.
  Failure take_unreported();

  void clear();

  /// Whether Reports is to keep its room.
  bool has_reservation = false;

 private:
  /// Without a view the buffer is forgotten, and without a failure the view is repaired.
  struct Change {
    BufferId buffer;
    std::optional<View> view;
    Failure failure;
  };

  void note(Change change);
  void apply(const Change& change);
  void trace(const Outcome& outcome);
  bool has_damage_in(std::span<const BufferId> buffers) const;
  bool has_bad_index(const Outcome& outcome, const Worksheet::Answers& answers) const;
  std::optional<Error> check_indices(const Outcome& outcome, const Plan::Effect& effect,
                                     const Worksheet::Answers& answers) const;

  Reports& reports_;
  std::unordered_map<BufferId, Damage> damage_;
  std::multimap<uint64_t, Failure> unreported_;  // by the number of the command

  std::deque<std::variant<Change, Outcome>> pending_;
  std::set<const Plan*> pending_plans_;
  size_t pending_words_ = 0;
};

}  // namespace gpud::core::server
