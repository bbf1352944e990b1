#include "server/runtime/runtime.hpp"

#include <cmath>

#include "server/lowering/make_plan.hpp"
#include "server/runtime/describe_launch.hpp"

namespace gpud::core::server {
namespace {

constexpr double seconds_to_plan_a_launch = 20e-6;

}  // namespace

Runtime::Runtime(Device& device, const DeviceInfo& info, MemoryPool& pool,
                 const Limits& given_limits, Buffers& buffers)
    : limits(given_limits),
      reports_(device, pool),
      launcher(device, limits, *this),
      device_(device),
      info_(info),
      pool_(pool),
      buffers_(buffers),
      arenas_(pool) {}

bool Runtime::prepare(const Work& work, Turn& turn, std::optional<ProgramId> reserver) {
  if (failures.is_far_behind()) failures.catch_up();
  key_ = work.key;
  key_.push_back(fuses ? 1 : 0);
  bound_ = plans_.find(key_, work.numbers);
  if (!bound_) {
    if (!turn.has_room_for(HUGE_VAL)) return false;
    bound_ = build(work, false);
    turn.spend(static_cast<double>(bound_->tasks().size()) * seconds_to_plan_a_launch);
  }
  const bool could_take_less = !bound_->plan()->arena.empty() || failures.is_behind();
  try {
    take_memory(work, reserver);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory || !could_take_less) throw;
    failures.catch_up();
    bound_ = build(work, true);
    take_memory(work, reserver);
  }
  return true;
}

std::shared_ptr<BoundPlan> Runtime::build(const Work& work, bool is_frugal) {
  Graph graph(info_, work.numbers);
  work.add_calls(graph);
  auto bound = std::make_shared<BoundPlan>(
      make_plan(graph, limits, info_.max_allocation, {fuses, is_frugal}, undecided));
  if (!bound->take_numbers(work.numbers))
    fail(ErrorKind::internal, "a plan does not suit the numbers that it was made for");
  ++plans_built_;
  plans_.add(key_, bound);
  return bound;
}

void Runtime::take_memory(const Work& work, std::optional<ProgramId> reserver) {
  const Plan& plan = *bound_->plan();
  size_t allocated = 0;
  try {
    for (; allocated < work.allocations.size(); ++allocated)
      buffers_.allocate(work.allocations[allocated]);
    given_.clear();
    areas_.clear();
    for (const BufferId id : work.buffers)
      areas_.emplace_back(*given_.emplace_back(&buffers_.at(id))->block);
    areas_.push_back(take_tables());
    if (plan.reports_size > 0) outcome_.reports = reports_.make_room(plan.reports_size);
    areas_.push_back(plan.reports_size > 0 ? reports_.area_at(outcome_.reports) : Area());
    if (reserver) {
      arenas_.reserve(*reserver, plan.arena);
      if (!plan.tables.empty()) arenas_.hold(*reserver, blocks_[0]);
      failures.has_reservation = true;
    }
    const size_t first_part = blocks_.size();
    arenas_.take(plan.arena, blocks_);
    for (const auto& block : std::span(blocks_).subspan(first_part)) areas_.emplace_back(*block);
    bound_->take_areas(areas_, limits);
  } catch (const std::exception&) {
    blocks_.clear();
    // It would also suit smaller work, which a plan of its own may have room for.
    if (!plan.arena.empty()) plans_.forget(key_, bound_);
    while (allocated > 0) buffers_.release(work.allocations[--allocated].buffer);
    throw;
  }
}

Area Runtime::take_tables() {
  const std::vector<std::byte>& bytes = bound_->plan()->tables;
  if (bytes.empty()) return {};
  if (!bound_->tables || !*bound_->tables) {
    const std::shared_ptr<const Block> block = pool_.allocate(bytes.size());
    write_in_pieces(device_, *block, {bytes.data(), bytes.size()});
    bound_->tables = pool_.keep_as_spare(block);
  }
  return Area(*blocks_.emplace_back(*bound_->tables));
}

void Runtime::start(const Work& work) {
  const Plan& plan = *bound_->plan();
  work_ = &work;
  if (plan.reports_size > 0) reports_.note_used(outcome_.reports, plan.reports_size);
  for (size_t i = 0; i < given_.size(); ++i)
    given_[i]->add_zeroing(bound_->value_of(plan.given[i].zeroed), zeroing_);
  is_zeroed_ = true;
  launcher.start(zeroing_, bound_.get(), work.is_program());
}

void Runtime::abandon() {
  work_ = nullptr;
  bound_.reset();
  blocks_.clear();
}

void Runtime::start_zeroing(const Buffer& buffer, uint64_t end) {
  buffer.add_zeroing(end, zeroing_);
  launcher.start(zeroing_, nullptr, false);
}

Progress Runtime::advance(Turn& turn) {
  while (true) {
    try {
      const Progress progress = launcher.advance(turn);
      if (progress == Progress::done && work_ != nullptr) finish();
      return progress;
    } catch (const std::exception& exception) {
      const Error error = to_error(exception);
      if (work_ == nullptr || error.kind() == ErrorKind::state_lost) throw;
      is_zeroed_ = is_zeroed_ && !launcher.is_zeroing();
      const Plan& plan = *bound_->plan();
      const Launcher::Range launches = launcher.skip_failed();
      const CallId call =
          launches.first < launches.end ? plan.launches[launches.first].main_call : 0;
      const uint64_t command = command_of(work_->commands, call);
      const Failure failure = failure_of(info(plan.effects[call].op).name, command, error);
      failures.add_unreported(command, failure);
      events.on_failure(*failure);
      note_failed(launches, failure);
    }
  }
}

void Runtime::stop(const Failure& failure) {
  is_zeroed_ = is_zeroed_ && !launcher.is_zeroing();
  const Launcher::Range rest = launcher.skip_rest();
  if (work_ == nullptr) return;
  note_failed(rest, failure);
  finish();
}

// Failures spread by the calls' effects. But a launch may also serve calls that it does not list,
// whose equal work was dropped, and those are found by the temporaries that they read.
void Runtime::note_failed(Launcher::Range launches, const Failure& failure) {
  const Plan& plan = *bound_->plan();
  const auto is_unwritten = [&](const Plan::Tensor& tensor) {
    return outcome_.unwritten.contains(tensor.storage);
  };
  for (size_t at = launches.first; at < plan.launches.size(); ++at) {
    const Plan::Launch& launch = plan.launches[at];
    if (at >= launches.end && std::ranges::none_of(launch.operands, is_unwritten)) continue;
    for (const CallId call : launch.calls) outcome_.failed.emplace(call, failure);
    for (const Plan::Tensor& tensor : launch.operands) {
      if (tensor.is_output && plan.homes[tensor.storage].area >= plan.given.size())
        outcome_.unwritten.insert(tensor.storage);
    }
  }
}

void Runtime::finish() {
  const Plan& plan = *bound_->plan();
  // What a failed call was to define reports its error, and so shows nothing either.
  for (size_t i = 0; is_zeroed_ && i < given_.size(); ++i)
    given_[i]->note_defined(bound_->value_of(plan.given[i].defined));
  if (!outcome_.failed.empty() || failures.is_affected_by(plan, work_->buffers)) {
    outcome_.plan = bound_->plan();
    outcome_.numbers = work_->numbers;
    outcome_.buffers = work_->buffers;
    outcome_.commands = work_->commands;
    failures.add(std::exchange(outcome_, {}));
  }
  abandon();
}

void Runtime::forget_program(ProgramId program) {
  plans_.forget_program(program);
  arenas_.forget(program);
  failures.has_reservation = arenas_.has_reservations();
  if (!failures.is_behind()) reports_.clear(failures.has_reservation);
}

void Runtime::forget_plans() {
  plans_.clear();
  launcher.forget_recordings();
}

void Runtime::clear() {
  launcher.skip_rest();
  abandon();
  forget_plans();
  arenas_.clear();
  failures.clear();
}

void Runtime::on_launching(size_t launch) {
  const Plan& plan = *bound_->plan();
  events.on_launching(info(plan.effects[plan.launches[launch].main_call].op));
}

void Runtime::on_timed(std::optional<size_t> launch, const BoundTask& bound, double seconds,
                       bool is_recorded) {
  ProfiledLaunch entry = describe_launch(bound.task);
  entry.kernel = device_.kernel_name(bound.task);
  entry.seconds = seconds;
  entry.is_recorded = is_recorded;
  if (launch) {
    const Plan& plan = *bound_->plan();
    entry.main_op = plan.effects[plan.launches[*launch].main_call].op;
    for (const CallId call : plan.launches[*launch].calls)
      entry.ops.push_back({plan.effects[call].op, command_of(work_->commands, call)});
  }
  events.on_profiled(std::move(entry));
}

}  // namespace gpud::core::server
