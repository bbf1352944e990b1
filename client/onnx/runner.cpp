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

bool are_same(const std::vector<Known>& a, const std::vector<Known>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const Known& one, const Known& other) { return one.bytes == other.bytes; });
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

  Values inputs;
  InputSet consulted = 0;
  std::vector<Stage> stages;
  std::vector<std::vector<Known>> findings;  // of each stage, that led to the next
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
    size_t at = 0;
    for (;; ++at) {
      if (at < route.stages.size() && route.stages[at].can_replay()) {
        route.stages[at].replay();
      } else {
        add_stage(route, at);
      }
      if (route.stages[at].is_last()) break;
      std::vector<Known> findings = route.stages[at].read_findings();
      if (at < route.findings.size() && are_same(findings, route.findings[at])) continue;
      cut(route, at + 1);
      route.findings.resize(at);
      route.findings.push_back(std::move(findings));
    }
    read_outputs(model_, route.stages[at], allocate);
  }

 private:
  static void cut(Route& route, size_t stages) {
    while (route.stages.size() > stages) route.stages.pop_back();
  }

  Route& route_for(const std::vector<HostTensor>& inputs) {
    const auto found = std::find_if(routes_.begin(), routes_.end(),
                                    [&](const Route& route) { return route.suits(inputs); });
    if (found != routes_.end()) {
      routes_.splice(routes_.begin(), routes_, found);
      return *found;
    }
    if (routes_.size() == most_routes) routes_.pop_back();
    const Session& session = programs_.session();
    Route route;
    for (const HostTensor& input : inputs)
      route.inputs.emplace_back(session, session.zeros(input.dtype, input.shape));
    return routes_.emplace_front(std::move(route));
  }

  void add_stage(Route& route, size_t at) const {
    cut(route, at);
    Stage::Start start{model_, last_uses_, programs_,
                       at > 0 ? route.stages.back().values() : constants_, seeds_};
    if (at > 0) route.stages.back().go_on(route.findings[at - 1], start);
    for (size_t i = 0; i < route.inputs.size(); ++i)
      start.values[model_.main.inputs[i]] = route.inputs[i];
    route.consulted |= route.stages.emplace_back(start).consulted();
  }

  const Model& model_;
  const ProgramCache& programs_;
  std::vector<size_t> last_uses_;
  Bindings constants_;
  std::optional<Value> seeds_;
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
