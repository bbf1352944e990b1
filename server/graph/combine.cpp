#include "server/graph/combine.hpp"

#include "kernels/tasks/axes.hpp"
#include "server/graph/carry.hpp"

namespace gpud::core::server {
namespace {

using Value = Elementwise::Value;

const Step* find_step(const Elementwise& work, Step::Kind kind, StorageId storage) {
  const auto found = std::ranges::find_if(work.steps, [&](const Step& step) {
    return step.kind == kind && work.operands[step.slot].storage == storage;
  });
  return found != work.steps.end() ? &*found : nullptr;
}

/// Adds `second` to `first`. What it loads of that one's stores, it gets without memory.
bool append(Elementwise& first, const Elementwise& second) {
  std::vector<Value> values;
  values.reserve(second.steps.size());
  // Loads come before stores, so the second's own stores must not be found.
  const Elementwise* stores = &first;
  std::optional<Elementwise> as_it_was;
  for (const Step& step : second.steps) {
    if (step.kind == Step::Kind::store && !as_it_was && &step != &second.steps.back())
      stores = &as_it_was.emplace(first);
    const Operand* loaded = step.kind == Step::Kind::load ? &second.operands[step.slot] : nullptr;
    if (loaded == nullptr || find_step(*stores, Step::Kind::store, loaded->storage) == nullptr) {
      values.push_back(first.copy(second, step, values));
      continue;
    }
    const Step* store = stores->store_to(*loaded);
    if (store == nullptr || store->dtype != step.dtype) return false;
    values.push_back(store->arguments[0]);
  }
  return true;
}

/// `work`, with the value that `source` would store there in place of the load of `slot`.
Elementwise substitute(const Elementwise& work, size_t slot, const Elementwise& source,
                       Value stored) {
  Elementwise result;
  std::vector<Value> values;
  for (const Step& step : work.steps) {
    if (step.kind != Step::Kind::load || step.slot != slot) {
      values.push_back(result.copy(work, step, values));
      continue;
    }
    std::vector<Value> inner;
    for (const Step& needed : std::span(source.steps).first(stored + 1)) {
      inner.push_back(needed.kind == Step::Kind::store ? 0 : result.copy(source, needed, inner));
    }
    values.push_back(inner.back());
  }
  // Without stores, the last step is the value.
  if (result.count(Step::Kind::store) == 0) result.steps.resize(values.back() + 1);
  result.prune([](const Operand&) { return true; });
  return result;
}

bool is_too_long_to_join(const Elementwise& a, const Elementwise& b) {
  return a.steps.size() + b.steps.size() > UINT8_MAX;
}

/// A copy adds no step, so nothing else ends a chain of them.
bool have_too_many_calls(const Node& a, const Node& b) {
  return a.calls.size() + b.calls.size() > 256;
}

}  // namespace

std::optional<Node> merged(const Node& producer, const Node& consumer, StorageId storage) {
  const Step* store = find_step(producer.after, Step::Kind::store, storage);
  const Step* load = find_step(consumer.after, Step::Kind::load, storage);
  if (store == nullptr || load == nullptr || producer.may_skip || !consumer.is<Map>() ||
      is_too_long_to_join(producer.after, consumer.after) ||
      have_too_many_calls(producer, consumer)) {
    return std::nullopt;
  }
  const Layout& stored = producer.after.operands[store->slot].view;
  const Layout& loaded = consumer.after.operands[load->slot].view;
  if (!are_identical(stored, loaded) || !producer.is<Map>()) {
    if (element_count(without_repeats(stored).shape) != element_count(loaded.shape) ||
        may_overlap_itself(loaded)) {
      return std::nullopt;
    }
  }

  // A Map's axes are the more easily changed, and more so without folds.
  const bool keeps_producer = !producer.is<Map>() || producer.fixed_axes() > consumer.fixed_axes();
  if (!producer.is<Map>() && consumer.after.folds()) return std::nullopt;
  Node node = keeps_producer ? producer : consumer;
  std::optional<Elementwise> guest = keeps_producer ? carry(consumer, loaded, node, stored)
                                                    : carry(producer, stored, node, loaded);
  if (!guest) return std::nullopt;
  if (!keeps_producer) std::swap(node.after, *guest);
  if (!append(node.after, *guest)) return std::nullopt;
  node.add_calls_of(keeps_producer ? consumer : producer);
  return node;
}

std::optional<Node> inlined(const Node& producer, const Node& consumer, StorageId storage) {
  const Step* store = find_step(producer.after, Step::Kind::store, storage);
  if (store == nullptr || (producer.after.folds() && !consumer.has_vector()) ||
      have_too_many_calls(producer, consumer)) {
    return std::nullopt;
  }
  Node node = consumer;
  Elementwise& work = node.before.empty() ? node.after : node.before;
  while (const Step* load = find_step(work, Step::Kind::load, storage)) {
    const std::optional<Elementwise> source = carry(
        producer, producer.after.operands[store->slot].view, node, work.operands[load->slot].view);
    if (!source || is_too_long_to_join(work, *source)) return std::nullopt;
    work = substitute(work, load->slot, *source, store->arguments[0]);
  }
  node.add_calls_of(producer);
  return node;
}

bool is_free_of_races(const Node& node) {
  bool is_free = true;
  node.for_each_output([&](const Operand& output) {
    const auto must_differ = [&](const Operand& other) {
      is_free = is_free && other.storage != output.storage;
    };
    const auto may_coincide = [&](const Operand& other) {
      is_free = is_free && (other.storage != output.storage || other.coincides_with(output));
    };
    const bool is_own = node.has_own_output() && &output == node.own.data();
    std::ranges::for_each(node.own_inputs(), must_differ);
    node.before.for_each(Step::Kind::load, must_differ);
    node.after.for_each(Step::Kind::store, may_coincide);
    if (is_own || node.is<Pick>()) {
      node.after.for_each(Step::Kind::load, must_differ);
    } else {
      node.after.for_each(Step::Kind::load, may_coincide);
    }
  });
  return is_free;
}

}  // namespace gpud::core::server
