// Commands that the library would never send. Each fails alone, and the session goes on.

#include "faults/peer.hpp"
#include "support/daemon.hpp"
#include "support/errors.hpp"

namespace gpud::core {
namespace {

using test::Peer;

constexpr BufferId x = 1, y = 2, z = 3;

TensorRef floats(BufferId buffer, int64_t count = 16, uint64_t offset = 0, int64_t stride = 1) {
  return {buffer, {DType::f32, offset, {count}, {stride}}};
}

Apply copy(const TensorRef& to, const TensorRef& from) {
  return {Op::copy, {from}, to, {}};
}

Read read(BufferId buffer, uint64_t offset = 0, uint64_t size = 64) {
  return {1, buffer, offset, size};
}

struct ThreeBuffers {
  ThreeBuffers() { peer.run({Allocate{x, 64}, Allocate{y, 64}, Allocate{z, 64}, Sync{}}); }
  ~ThreeBuffers() { CHECK(daemon.stops_cleanly()); }

  test::Daemon daemon;
  Peer peer = Peer::connect(daemon.address(), "cpu:0");
};

TEST_CASE_METHOD(ThreeBuffers, "the daemon checks every command") {
  const auto with = [](const auto& change) {
    Apply apply = copy(floats(y), floats(x));
    change(apply);
    return apply;
  };
  const std::vector<std::pair<Command, std::string>> cases{
      {Allocate{x, 8}, "buffer 1 already exists"},
      {Release{9}, "unknown buffer 9"},
      {copy(floats(y), floats(9)), "unknown buffer 9"},
      {copy(floats(y), floats(x, 16, 4)), "outside its buffer of 64 bytes"},
      {copy(floats(y), floats(x, 16, 0, -1)), "outside its buffer"},
      {copy(floats(y), floats(x, 16, UINT64_MAX - 3)), "outside its buffer"},
      {copy(floats(y, 17), floats(x, 1)), "outside its buffer"},
      {copy(floats(y), floats(x, 1, 2)), "not aligned"},
      {copy(floats(y), floats(x, -1)), "negative extent"},
      {copy(floats(y), floats(x, INT64_MAX, 0, 0)), "overflows"},
      {copy(floats(y), floats(x, 16, 0, INT64_MIN)), "overflow"},
      {copy(floats(y, 16, 0, 0), floats(x)), "overlaps itself"},
      {copy(floats(y, 8), floats(x)), "the result is f32[16] but the output is f32[8]"},
      {with([](Apply& apply) { apply.op = Op{999}; }), "unknown op 999"},
      {with([](Apply& apply) { apply.inputs.clear(); }), "takes 1 input, not 0"},
      {with([](Apply& apply) { apply.inputs[0].view.dtype = DType{77}; }), "unknown dtype 77"},
      {with([](Apply& apply) { apply.output.view.dtype = DType{77}; }), "unknown dtype 77"},
      {with([](Apply& apply) { apply.attributes.items = {{AttributeKey{55}, {}}}; }),
       "unknown attribute 55"},
      {Apply{Op::matmul, {floats(x), floats(y, 8)}, floats(z), {}}, "shapes [16] and [8]"},
  };
  for (const auto& entry : cases)
    CHECK_ERROR(peer.run({entry.first, Sync{}}), "invalid", entry.second);
  CHECK_ERROR(peer.run({Write{z, 60, 8}, Sync{}}, 8), "invalid", "write (command 43): ");
  CHECK_ERROR(peer.run({read(x, 1, 64)}), "invalid", "outside its buffer");
  CHECK_ERROR(peer.run({read(x, 8, UINT64_MAX)}), "invalid", "overflows");
  CHECK_NOTHROW(peer.run({read(x)}));
}

TEST_CASE_METHOD(ThreeBuffers, "the daemon checks programs and counters") {
  const Statement negate = ApplyStatement{Op::negative, {0}, 1, {}};
  const Statement flip = ViewStatement{0, {ViewChange::Kind::permute, {1, 0}}};
  const auto open = [](uint32_t place, StatementId scalar) {
    return ViewStatement{0, {ViewChange::Kind::reshape, {-1}}, {{place, scalar}}};
  };
  const TensorRef one = TensorRef::of(1.0);
  const auto replay = [](std::vector<Statement> statements, std::vector<TensorRef> arguments = {}) {
    return std::vector<Command>{Define{1, std::move(statements)}, Replay{1, std::move(arguments)},
                                Forget{1}, Sync{}};
  };
  const std::vector<std::pair<std::vector<Command>, std::string>> cases{
      {{Replay{7, {}}, Sync{}}, "unknown program 7"},
      {{Forget{7}, Sync{}}, "unknown program 7"},
      {{Count{1, Counter{99}}}, "unknown counter 99"},
      {{copy(one, floats(x)), Sync{}}, "a scalar cannot be"},
      {replay({floats(x), negate}), "names statement 1, which is not an earlier one"},
      {replay({ArgumentStatement{}, floats(y), negate}), "takes 1 argument, not 0"},
      {replay({ArgumentStatement{}, floats(y), negate}, {floats(x, 17)}), "outside its buffer"},
      {replay({floats(99), floats(y), negate}), "unknown buffer"},
      {replay({floats(x), ArgumentStatement{}, negate}, {one}), "a scalar cannot be"},
      {replay({one, flip}), "a scalar cannot be"},
      {replay({floats(x), flip}), "replay (command"},
      {replay({floats(x), ViewStatement{0, {ViewChange::Kind{44}, {}}}}), "replay (command"},
      {replay({floats(x), open(0, 1)}), "names statement 1"},
      {replay({floats(x), open(0, 0)}), "only an integer scalar"},
      {replay({floats(x), one, open(0, 1)}), "only an integer scalar"},
      {replay({floats(x), TensorRef::of(int64_t{1}), open(1, 1)}), "only an integer scalar"},
      {replay({floats(x), TensorRef::of(INT64_MAX), open(0, 1)}), "replay (command"},
      {replay({floats(x), TensorRef::of(INT64_MIN), open(0, 1)}), "replay (command"},
      {replay({floats(x), ApplyStatement{Op{999}, {0}, {}, {}}}), "unknown op 999"},
  };
  for (const auto& entry : cases) CHECK_ERROR(peer.run(entry.first), "invalid", entry.second);

  const Define more{2, std::vector<Statement>(max_statements_per_command)};
  for (int i = 0; i < 256; ++i) peer.run({more, Sync{}});
  CHECK_ERROR(peer.run({more, Sync{}}), "out_of_memory", "at most 65536");
  CHECK_NOTHROW(peer.run({Forget{2}, more, Sync{}}));
}

TEST_CASE_METHOD(ThreeBuffers, "a session that did not ask for kernels gets none") {
  const TensorRef one = TensorRef::of(int64_t{1});
  CHECK_ERROR(peer.run({DefineKernel{1, 1, 8, 0, 0}}, 8), "denied", "did not ask");
  CHECK_ERROR(peer.run({RunKernel{{1}, {one, one, one, floats(x)}}, Sync{}}), "invalid",
              "unknown kernel 1");
  CHECK_ERROR(peer.run({Define{1, {one, floats(x), RunKernelStatement{{1}, {0, 0, 0, 1}}}},
                        Replay{1, {}}, Sync{}}),
              "invalid", "unknown kernel 1");
  CHECK_ERROR(peer.run({Apply{Op::kernel, {}, floats(x), {}}, Sync{}}), "invalid", "not applied");
  CHECK_ERROR(peer.run({Verify{1, Op::kernel, DType::f32}}), "invalid", "no reference");
}

TEST_CASE_METHOD(ThreeBuffers, "an error passes through a result that is never stored") {
  CHECK_ERROR(peer.run({Allocate{4, 64}, copy(floats(4), floats(9)), copy(floats(y), floats(4)),
                        Release{4}, read(y)}),
              "invalid", "copy (command 6): unknown buffer 9");
  CHECK_ERROR(peer.run({Allocate{4, 8}, copy(floats(4), floats(x)), copy(floats(z), floats(4)),
                        Release{4}, read(z)}),
              "invalid", "outside its buffer");
}

TEST_CASE_METHOD(ThreeBuffers, "ids belong to one session") {
  Peer other = Peer::connect(daemon.address(), "cpu:0");
  CHECK_ERROR(other.run({read(x)}), "invalid", "unknown buffer 1");
}

TEST_CASE_METHOD(ThreeBuffers, "an error follows the data until that is overwritten") {
  const char* cause = "copy (command 5): unknown buffer 9";
  CHECK_ERROR(peer.run({copy(floats(x, 4, 16), floats(9)), copy(floats(y), floats(x)), read(y)}),
              "invalid", cause);
  CHECK_NOTHROW(peer.run({Sync{}}));  // the read has reported it
  CHECK_NOTHROW(peer.run({read(x, 0, 16)}));
  CHECK_NOTHROW(peer.run({read(x, 32, 32)}));

  CHECK_ERROR(peer.run({Write{x, 16, 8}, read(x)}, 8), "invalid", cause);
  CHECK_NOTHROW(peer.run({Write{x, 24, 8}, read(x)}, 8));
  CHECK_ERROR(peer.run({copy(floats(y, 8, 0, 2), floats(z, 8)), read(y)}), "invalid", cause);
  CHECK_NOTHROW(peer.run({copy(floats(y), floats(x)), read(y)}));
}

TEST_CASE_METHOD(ThreeBuffers, "a compressed write that cannot be expanded spoils its target") {
  CHECK_ERROR(peer.run({WriteCompressed{{x, 0, 64}, 8}, read(x)}, 8), "invalid",
              "not an LZ4 block");
  CHECK_ERROR(peer.run({Allocate{4, 1 << 20}, WriteCompressed{{4, 0, 1 << 20}, 8}, read(4)}, 8),
              "invalid", "at most 262144 bytes");
  CHECK_NOTHROW(peer.run({Write{x, 0, 64}, read(x)}, 64));
}

TEST_CASE_METHOD(ThreeBuffers, "a failed allocation is reported by whatever needed it") {
  CHECK_ERROR(peer.run({Allocate{4, UINT64_MAX}, copy(floats(y), floats(4)), Release{4}, read(y)}),
              "out_of_memory", "allocate (command 5): ");
  CHECK_NOTHROW(peer.run({Allocate{4, 64}, read(4)}));
}

}  // namespace
}  // namespace gpud::core
