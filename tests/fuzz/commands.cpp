// Batches, through a session's checks and the passes, to the CPU backend and to a GPU that is idle.

#include "fuzz/frames.hpp"
#include "fuzz/graph_seeds.hpp"
#include "fuzz/idle_gpu.hpp"
#include "fuzz/target.hpp"
#include "protocol/inference/op_rules.hpp"
#include "reference/functions.hpp"
#include "reference/samples.hpp"
#include "server/device/host_budget.hpp"
#include "server/device/probe.hpp"
#include "server/worker/session.hpp"

namespace gpud::fuzz {
namespace {

using namespace core;
using namespace core::server;

/// A few bytes can ask for hours of work. But each plan may take a turn.
constexpr int most_turns = 16;

struct Worker {
  Settings settings{.state_dir = "/dev/null", .kernel_cache_mib = 0, .skips_self_test = true};
  HostLedger ledger;
  Assignment assignment = [this] {
    Assignment chosen{.backend = "cpu", .id = "cpu:0", .ledger_file = ledger.file()};
    chosen.identity = find_devices(settings, chosen).at(0).identity;
    return chosen;
  }();
  OpenDevice open{settings, assignment};
  Verifier verifier{settings, assignment, open};
  WeightStore weights{settings.state_dir, 0};
  Activity activity;
  KernelChoices kernels;
  Workbench bench{*open.device, open.info, open.pool, verifier, weights, activity, kernels};
  IdleGpu gpu;
  MemoryPool gpu_pool{gpu, open.info, [] {}};
  Workbench gpu_bench{gpu, open.info, gpu_pool, verifier, weights, activity, kernels, true};
};

Worker& worker() {
  static Worker only;
  return only;
}

std::string batch_for(const reference::Call& call) {
  const auto dims_of = [](const Shape& values) { return Dims::from(values.data(), values.size()); };
  Batch batch;
  const auto place = [&](core::DType dtype, const Dims& shape) {
    const BufferId id = batch.commands.size() + 1;
    batch.commands.emplace_back(Allocate{id, byte_count(dtype, shape)});
    return TensorRef{id, contiguous_view(dtype, shape)};
  };
  Apply apply{find_op(call.op).value()};
  for (const reference::Array& input : call.inputs) {
    apply.inputs.push_back(
        input.is_scalar ? TensorRef::of(static_cast<double>(input.values[0]))
                        : place(static_cast<core::DType>(input.dtype), dims_of(input.shape)));
  }
  for (const auto& [name, values, real] : call.attributes)
    apply.attributes.items.push_back({attribute_from_name(name), dims_of(values), real});
  const Signature signature = infer(apply.op, apply.inputs, apply.attributes, worker().open.info);
  apply.output = place(signature.result_dtype, signature.result_shape);
  batch.commands.insert(batch.commands.end(), {apply, Read{1, apply.output.buffer, 0, 1}});
  return bytes_of(encode(batch), 1);
}

/// Gives the first error that is answered, and throws an internal one.
std::optional<core::Error> run_on(const Workbench& bench, const Limits& limits,
                                  std::string_view input) {
  const auto account = std::make_shared<Account>();
  account->parent = std::make_shared<Account>();
  account->parent->limit = 16 * mebibyte;
  core::server::Session session(bench, limits, {"", "", account, {}});
  // The verifier runs on the CPU, which could not keep to another device's limits. The CPU takes
  // no user's kernel.
  const auto is_unsuited = [&](const Command& command) {
    return &bench == &worker().bench ? std::holds_alternative<DefineKernel>(command)
                                     : std::holds_alternative<Verify>(command);
  };
  for_each_frame(input, SIZE_MAX, [&](Frame frame) {
    Request request = decode_request(frame);
    check_numbering(request, frame);
    auto* batch = std::get_if<Batch>(&request);
    if (batch != nullptr && std::ranges::none_of(batch->commands, is_unsuited))
      session.mailbox().deliver({std::move(*batch), std::move(frame)});
  });
  for (int turns = 0; turns < most_turns; ++turns) {
    Turn turn = Turn::full();
    if (!session.take_turn(turn)) break;
  }
  bench.pool.trim();
  std::optional<core::Error> first;
  for (const Frame& reply : session.mailbox().collect().replies) {
    const Reply answer = decode_reply(reply);
    const auto* result = std::get_if<Result>(&answer);
    if (result == nullptr || !result->error) continue;
    if (result->error->kind() == ErrorKind::internal) throw core::Error(*result->error);
    if (!first) first = result->error;
  }
  return first;
}

/// Its tensors are passed as they are, and by way of copies.
std::string batch_with_user_kernel() {
  const auto part = [](uint64_t offset, int64_t stride) {
    return TensorRef{1, {core::DType::f32, offset, {8}, {stride}}};
  };
  const TensorRef one = TensorRef::of(int64_t{1});
  const TensorRef eight = TensorRef::of(int64_t{8});
  const KernelSetup setup{1, {4, 0, 0}, 0};
  const Define program{1,
                       {ArgumentStatement{}, ArgumentStatement{}, one, part(256, 1),
                        RunKernelStatement{setup, {1, 2, 2, 0, 3, 1}}}};
  const Batch batch{{DefineKernel{1, 1, 8, 2, 2}, Allocate{1, 512},
                     RunKernel{setup, {eight, one, one, part(0, 1), part(256, 1), eight}},
                     RunKernel{setup, {eight, one, one, part(4, 2), part(0, 1), eight}}, program,
                     Replay{1, {part(0, 1), eight}}, Replay{1, {part(260, 1), eight}},
                     ForgetKernel{1}, Sync{2}}};
  std::string bytes = bytes_of(encode(batch, 8), 1);
  return bytes.replace(bytes.size() - 8, 8, "fnknvoid");  // a source may hold no NUL
}

}  // namespace

void run(std::string_view input) {
  const auto on_gpu = run_on(worker().gpu_bench, worker().gpu.limits(), input);
  const auto on_cpu = run_on(worker().bench, worker().open.limits, input);
  if (const auto& error = on_cpu ? on_cpu : on_gpu) throw core::Error(*error);
}

std::vector<std::string> seeds() {
  std::mt19937 random(1);
  std::vector<std::string> all;
  for (const reference::Call& call : reference::sample_calls(random, gpud::DType::f32))
    all.push_back(batch_for(call));
  for (const reference::Function& function : reference::all_functions())
    all.push_back(batch_for(reference::trial_calls(function.name, gpud::DType::i32, true).at(0)));
  const TensorRef x{1, contiguous_view(core::DType::f32, {2, 2})};
  const TensorRef y{2, x.view};
  const Define program{
      1,
      {ArgumentStatement{}, x, ViewStatement{0, {ViewChange::Kind::permute, {1, 0}}},
       ApplyStatement{Op::matmul, {2, 1}, 1, {}}, TensorRef::of(int64_t{1}),
       ViewStatement{0, {ViewChange::Kind::slice, {0, 0, 0, 1}}, {{2, 4}}},
       ViewStatement{5, {ViewChange::Kind::reshape, {0, 2}}, {{0, 4}}},
       ApplyStatement{Op::exp, {6}, 5, {}}}};
  const Batch stateful{{Allocate{1, 16}, Write{1, 0, 16}, Allocate{2, 16},
                        Apply{Op::exp, {x}, y, {}}, Apply{Op::add, {y, y}, x, {}}, Release{2},
                        program, Replay{1, {x}}, Replay{1, {x}}, Replay{1, {x}},
                        Store{{1, 0, 16, {}}}, Forget{1}, Sync{1}}};
  all.push_back(bytes_of(encode(stateful, 16), 1));
  all.push_back(bytes_of(encode(Batch{{Allocate{1, 16}, WriteCompressed{{1, 0, 16}, 8}}}, 8), 1));
  const Batch profiled{{Allocate{1, 16}, program, SetProfiling{ProfileDetail::launches},
                        Reserve{1, {1, {x}}, false}, Reserve{2, {1, {x}}, true},
                        SetProfiling{ProfileDetail::none}, TakeProfile{3},
                        Count{4, Counter::plans_built}}};
  all.push_back(bytes_of(encode(profiled), 1));
  for (const Batch& batch : graph_seeds(worker().open.info))
    run(all.emplace_back(bytes_of(encode(batch), 1)));
  if (!worker().gpu.has_seen_every_fusion())
    fail(ErrorKind::internal, "the seeds no longer reach folds, staged vectors and siblings");
  run(all.emplace_back(batch_with_user_kernel()));
  if (!worker().gpu.has_run_user_kernel())
    fail(ErrorKind::internal, "the seeds no longer run a user's kernel");
  return all;
}

}  // namespace gpud::fuzz
