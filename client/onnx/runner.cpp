#include "runner.hpp"

#include <cstring>
#include <list>
#include <random>

#include "stage.hpp"

namespace gpud::onnx {
namespace {

/// Each holds its own inputs and outputs on the device.
constexpr size_t most_routes = 8;

using Seeds = std::array<uint32_t, 2>;

InputSet bit_of(size_t input) {
  return InputSet{1} << std::min<size_t>(input, 63);
}

std::optional<Known> known_of(const HostTensor& input) {
  if (count_of(input.shape) > most_known) return std::nullopt;
  return Known{input.dtype, input.shape, {input.data, input.data + input.size}};
}

bool has_random_ops(const Graph& graph) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(), [](const Node& node) {
    return node.op.rfind("Random", 0) == 0 ||
           std::any_of(node.attributes.begin(), node.attributes.end(), [](const auto& entry) {
             return entry.second.graph && has_random_ops(*entry.second.graph);
           });
  });
}

/// Whether all that is `assumed` is among the `facts`.
bool follows_from(const Findings& assumed, const Findings& facts) {
  return std::equal(assumed.begin(), assumed.end(), facts.begin(), facts.end(),
                    [](const auto& one, const auto& fact) {
                      return !one || (fact && one->bytes == fact->bytes);
                    });
}

void read_outputs(const Model& model, const Stage& last, const Runner::Allocate& allocate) {
  std::vector<Ticket> tickets;
  for (size_t i = 0; i < model.main.outputs.size(); ++i) {
    const Value& value = last.values()[model.main.outputs[i]].value();
    void* data = allocate(i, value.shape());
    const size_t size = static_cast<size_t>(value.count()) * size_of(value.dtype());
    if (size == 0) continue;
    if (value.is_fixed()) {
      std::memcpy(data, value.known()->bytes.data(), size);
    } else {
      tickets.push_back(value.tensor().read_begin(data, size));
    }
  }
  for (const Ticket& ticket : tickets) ticket.wait();
}

}  // namespace

/// The stages that the last run took, of those with these shapes of inputs.
struct Route {
  bool suits(const std::vector<HostTensor>& given) const {
    for (size_t i = 0; i < given.size(); ++i) {
      if (given[i].shape != inputs[i].shape()) return false;
      const Known* then = (consulted & bit_of(i)) != 0 ? inputs[i].known() : nullptr;
      if (then != nullptr && !std::equal(then->bytes.begin(), then->bytes.end(), given[i].data))
        return false;
    }
    return true;
  }

  void cut(size_t count) {
    for (; stages.size() > count; stages.pop_back())
      retired.insert(retired.end(), stages.back().rooms().begin(), stages.back().rooms().end());
  }

  /// Programs that could not be shared would keep those tensors on the device.
  void forget_retired(const ProgramCache& programs) {
    for (const Tensor& tensor : std::exchange(retired, {})) programs.forget(tensor);
  }

  /// Keeps the later stages if what they assumed holds, and says whether it does.
  bool follow(size_t at, Findings found) {
    if (at < findings.size() && follows_from(findings[at], found)) return true;
    cut(at + 1);
    findings.resize(at);
    findings.push_back(std::move(found));
    return false;
  }

  Values inputs;
  InputSet consulted = 0;
  std::vector<Stage> stages;
  std::vector<Findings> findings;  // of each stage, that led to the next
  std::vector<Tensor> retired;     // until the stages in their place have had the chance to share
};

class Runner::Loaded final : public Connection::Holding {
 public:
  Loaded(const Model& model, const ProgramCache& programs)
      : model_(model),
        programs_(programs),
        last_uses_(last_uses_in(model)),
        constants_(model.values.size()) {
    const Session& session = programs.session();
    std::vector<CachedWrite> writes;
    for (ValueId id = 0; id < constants_.size(); ++id) {
      const Known* known = model.values[id].constant.get();
      if (known == nullptr) continue;
      const int64_t count = count_of(known->shape);
      if (count <= 1) {
        constants_[id].emplace(session, *known);
        continue;
      }
      writes.push_back(
          {session.zeros(known->dtype, known->shape), known->bytes.data(), known->bytes.size()});
      constants_[id].emplace(session, writes.back().tensor,
                             count <= most_known ? std::optional(*known) : std::nullopt, 0);
    }
    if (has_random_ops(model.main)) seeds_.emplace(session, session.zeros(DType::u32, {2}));
    write_cached(writes);
    session.sync();
  }

  void make_room() override { routes_.clear(); }

  void run(const std::vector<HostTensor>& inputs, Seeds seeds, const Allocate& allocate) {
    if (seeds_) seeds_->tensor().write(seeds.data(), sizeof seeds);
    Route& route = route_for(inputs);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Tensor tensor = route.inputs[i].tensor();
      tensor.write(inputs[i].data, inputs[i].size);
      route.inputs[i] = {programs_.session(), tensor, known_of(inputs[i]), bit_of(i)};
    }
    try {
      for (std::optional<size_t> next = 0; next;) next = run_from(route, *next);
    } catch (const Error&) {
      route.forget_retired(programs_);
      throw;
    }
    route.forget_retired(programs_);
    read_outputs(model_, route.stages.back(), allocate);
  }

 private:
  /// Runs stages for as long as their findings can be guessed, and reads all those at one round
  /// trip. It gives the stage to go on with, or nothing after the last.
  std::optional<size_t> run_from(Route& route, size_t first) {
    std::vector<Reading> readings;
    size_t guesses = 0;
    std::exception_ptr failure;  // which a wrong guess may have caused
    try {
      for (size_t at = first;; ++at, ++guesses) {
        const Stage& stage = start_stage(route, at);
        if (stage.is_last()) break;
        readings.push_back(stage.begin_reading());
        std::optional<Findings> guess = stage.guess(habits_);
        if (!guess) break;
        route.follow(at, std::move(*guess));
      }
    } catch (const Error&) {
      failure = std::current_exception();
    }
    for (size_t i = 0; i < readings.size(); ++i) {
      for (const Ticket& ticket : readings[i].tickets) ticket.wait();
      route.stages[first + i].learn(readings[i].findings, habits_);
      if (!route.follow(first + i, std::move(readings[i].findings)) || i == guesses)
        return first + i + 1;
    }
    if (failure) std::rethrow_exception(failure);
    return std::nullopt;
  }

  Route& route_for(const std::vector<HostTensor>& inputs) {
    const auto found = std::find_if(routes_.begin(), routes_.end(),
                                    [&](const Route& route) { return route.suits(inputs); });
    if (found != routes_.end()) {
      routes_.splice(routes_.begin(), routes_, found);
      return *found;
    }
    if (routes_.size() == most_routes) {
      Route& oldest = routes_.back();
      oldest.cut(0);
      for (const Value& input : oldest.inputs) oldest.retired.push_back(input.tensor());
      oldest.forget_retired(programs_);
      routes_.pop_back();
    }
    const Session& session = programs_.session();
    Route route;
    for (const HostTensor& input : inputs)
      route.inputs.emplace_back(session, session.zeros(input.dtype, input.shape));
    return routes_.emplace_front(std::move(route));
  }

  const Stage& start_stage(Route& route, size_t at) const {
    if (at < route.stages.size() && route.stages[at].can_replay()) {
      route.stages[at].replay();
      return route.stages[at];
    }
    route.cut(at);
    Stage::Start start{model_, last_uses_, programs_,
                       at > 0 ? route.stages.back().values() : constants_, seeds_};
    if (at > 0) route.stages.back().go_on(route.findings[at - 1], start);
    for (size_t i = 0; i < route.inputs.size(); ++i)
      start.values[model_.main.inputs[i]] = route.inputs[i];
    route.consulted |= route.stages.emplace_back(start).consulted();
    return route.stages.back();
  }

  const Model& model_;
  const ProgramCache& programs_;
  std::vector<size_t> last_uses_;
  Bindings constants_;
  std::optional<Value> seeds_;
  Habits habits_;
  std::list<Route> routes_;  // the last used first
};

Runner::Runner(std::shared_ptr<Remote> remote, Model model)
    : remote_(std::move(remote)), model_(std::move(model)), random_start_(std::random_device()()) {
  remote_->call([&](Connection& connection) { loaded_on(connection); });
}

Runner::Loaded& Runner::loaded_on(Connection& connection) const {
  auto found = connection.holdings.find(this);
  if (found == connection.holdings.end())
    found = connection.holdings.emplace(this, std::make_unique<Loaded>(model_, connection.programs))
                .first;
  return static_cast<Loaded&>(*found->second);
}

void Runner::run(const std::vector<HostTensor>& inputs, const Allocate& allocate) {
  const uint32_t number = runs_++;
  remote_->call([&](Connection& connection) {
    loaded_on(connection).run(inputs, {number, random_start_ + number}, allocate);
  });
}

}  // namespace gpud::onnx
