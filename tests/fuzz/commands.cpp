// Batches, through a session's checks and the planner to the CPU backend.

#include "fuzz/frames.hpp"
#include "fuzz/target.hpp"
#include "protocol/ops/op_rules.hpp"
#include "reference/functions.hpp"
#include "reference/samples.hpp"
#include "server/device/host_budget.hpp"
#include "server/device/probe.hpp"
#include "server/worker/session.hpp"

namespace gpud::fuzz {
namespace {

using namespace core;
using namespace core::server;

/// A few bytes can ask for hours of work.
constexpr int most_turns = 4;

struct CpuWorker {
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
  Workbench bench{*open.device, open.info, open.pool, verifier, weights, activity};
};

CpuWorker& worker() {
  static CpuWorker only;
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
  Apply apply{op_from_name(call.op)};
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

}  // namespace

void run(std::string_view input) {
  const auto account = std::make_shared<Account>();
  account->limit = 16 * mebibyte;
  core::server::Session session(worker().bench, worker().open.limits, {"", "", account, {}});
  for_each_frame(input, SIZE_MAX, [&](Frame frame) {
    Request request = decode_request(frame);
    check_numbering(request, frame);
    if (auto* batch = std::get_if<Batch>(&request))
      session.mailbox().deliver({std::move(*batch), std::move(frame)});
  });
  for (int turns = 0; turns < most_turns; ++turns) {
    Turn turn = Turn::full();
    if (!session.take_turn(turn)) break;
  }
  worker().open.pool.trim();
  for (const Frame& reply : session.mailbox().collect().replies) {
    const Reply answer = decode_reply(reply);
    if (std::holds_alternative<ProfilePart>(answer)) continue;
    if (const auto& error = std::get<Result>(answer).error) throw core::Error(*error);
  }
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
       ApplyStatement{Op::matmul, {2, 1}, 1, {}}}};
  const Batch stateful{{Allocate{1, 16}, Write{1, 0, 16}, Allocate{2, 16},
                        Apply{Op::exp, {x}, y, {}}, Apply{Op::add, {y, y}, x, {}}, Release{2},
                        program, Replay{1, {x}}, Replay{1, {x}}, Replay{1, {x}},
                        Store{{1, 0, 16, {}}}, Forget{1}, Sync{1}}};
  all.push_back(bytes_of(encode(stateful, 16), 1));
  const Batch profiled{{Allocate{1, 16}, program, SetProfiling{true}, Reserve{1, {1, {x}}, false},
                        Reserve{2, {1, {x}}, true}, SetProfiling{false}, TakeProfile{3},
                        Count{4, Counter::plans_built}}};
  all.push_back(bytes_of(encode(profiled), 1));
  return all;
}

}  // namespace gpud::fuzz
