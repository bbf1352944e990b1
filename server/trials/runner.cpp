#include "server/trials/runner.hpp"

#include <atomic>
#include <thread>

#include "server/device/spare_compilers.hpp"
#include "server/lowering/make_plan.hpp"
#include "server/runtime/slices.hpp"

namespace gpud::core::server {

Runner::Tensor Runner::allocate(DType dtype, const Dims& shape) {
  return {pool_.allocate(byte_count(dtype, shape)), contiguous_view(dtype, shape)};
}

void Runner::upload(const Tensor& tensor, const void* bytes) {
  write_in_pieces(device, *tensor.block,
                  {static_cast<const std::byte*>(bytes), footprint(tensor.view).size()});
}

void Runner::download(const Tensor& tensor, void* bytes) {
  read_in_pieces(device, *tensor.block,
                 {static_cast<std::byte*>(bytes), footprint(tensor.view).size()});
}

Runner::Job Runner::prepare(Op op, const std::vector<Tensor>& inputs, const Attributes& attributes,
                            std::optional<Tensor> output) {
  if (!output) {
    Inputs refs;
    for (const Tensor& input : inputs)
      refs.push_back(input.scalar ? TensorRef::of(*input.scalar) : TensorRef{0, input.view, {}});
    const Signature signature = infer(op, refs, attributes, info_);
    output = allocate(signature.result_dtype, signature.result_shape);
  }
  Job job{*output};
  Graph graph(info_, {});
  const auto argument_for = [&](const Tensor& tensor) -> Argument {
    if (tensor.scalar) return Literal::of(*tensor.scalar);
    const size_t storage = std::ranges::find(job.blocks, tensor.block) - job.blocks.begin();
    if (storage == job.blocks.size()) {
      job.blocks.push_back(tensor.block);
      graph.add_given(size_limit);
    }
    return Operand{static_cast<StorageId>(storage), layout_of(tensor.view)};
  };
  std::vector<Argument> arguments;
  std::ranges::transform(inputs, std::back_inserter(arguments), argument_for);
  graph.add_call(op, std::move(arguments), argument_for(*output).tensor(), attributes);
  job.bound = std::make_unique<BoundPlan>(make_plan(graph, limits, info_.max_allocation, {}));

  const Plan& plan = *job.bound->plan();
  write_in_pieces(device, *job.blocks.emplace_back(pool_.allocate(plan.tables.size())),
                  {plan.tables.data(), plan.tables.size()});
  job.blocks.push_back(pool_.allocate(plan.reports_size));
  for (const uint64_t size : plan.arena) job.blocks.push_back(pool_.allocate(size));
  std::vector<Area> areas;
  areas.reserve(job.blocks.size());
  for (const auto& block : job.blocks) areas.emplace_back(*block);
  job.bound->take_numbers({});
  job.bound->take_areas(areas, limits);
  return job;
}

void Runner::for_each_slice(const Job& job,
                            const std::function<bool(const BoundTask&)>& visit) const {
  Slices slices(limits);
  for (const BoundTask& task : job.bound->tasks()) {
    for (slices.add(task); !slices.is_empty(); slices.pop()) {
      if (!visit(slices.front().bound)) return;
    }
  }
}

void Runner::run(const Job& job) {
  for_each_slice(job, [&](const BoundTask& slice) {
    device.run(slice.task, slice.memory);
    return true;
  });
}

void Runner::run_all(std::span<const Job> jobs) {
  std::vector<std::shared_ptr<Compilation>> compilations;
  for (const Job& job : jobs) {
    for_each_slice(job, [&](const BoundTask& slice) {
      const std::shared_ptr<Compilation> needed = device.compilation_for(slice.task);
      if (needed && std::ranges::count(compilations, needed) == 0) compilations.push_back(needed);
      return true;
    });
  }
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> compilers;
  while (compilers.size() < std::min<size_t>(compilations.size(), spare_compilers(info_))) {
    compilers.emplace_back([&] {
      for (size_t i = next++; i < compilations.size(); i = next++) compilations[i]->run({});
    });
  }
  for (const Job& job : jobs) run(job);
}

Runner::Tensor Runner::apply(Op op, const std::vector<Tensor>& inputs,
                             const Attributes& attributes) {
  const Job job = prepare(op, inputs, attributes);
  run(job);
  return job.output;
}

Runner::Tensor Runner::filled(DType dtype, const Dims& shape, double value) {
  return apply(Op::full, {Number(value)}, {{{AttributeKey::shape, shape}, dtype_attribute(dtype)}});
}

}  // namespace gpud::core::server
