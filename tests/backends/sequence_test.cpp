// Recordings, on a backend's own interface. Each is compared with the same tasks run one by one.

#include "backends/shared_device.hpp"
#include "support/catch.hpp"

namespace gpud::core {
namespace {

constexpr int64_t area = 8192;  // floats, enough for any one operand
constexpr int64_t arena_length = 16 * area;

View floats(int64_t start, const Dims& shape, const Dims& strides) {
  return {DType::f32, start * sizeof(float), shape, strides};
}

constexpr Step load_of(uint8_t slot) {
  return {Step::Kind::load, DType::f32, slot};
}

/// to = from + addend
Task adding(int64_t to, int64_t from, int64_t length, float addend) {
  using enum Step::Kind;
  return {.kind = Map{},
          .operands = {floats(to, {length}, {1}), floats(from, {length}, {1})},
          .constants = {std::bit_cast<uint32_t>(addend)},
          .after = {load_of(1),
                    {constant, DType::f32, 0},
                    {apply, DType::f32, 0, Op::add, {0, 1}},
                    {store, DType::f32, 0, {}, {2}}}};
}

// The rows of these are 64 long.

Task summing(int64_t to, int64_t from, int64_t rows) {
  return {.kind = Reduce{Op::sum, DType::f32},
          .operands = {floats(to, {rows, 64}, {1, 0}), floats(from, {rows, 64}, {64, 1})},
          .before = {load_of(1)},
          .after = storing_result(DType::f32)};
}

/// By the matrix at the start of the memory.
Task multiplying(int64_t to, int64_t from, int64_t rows) {
  const Dims shape{1, rows, 64, 64};
  return {.kind = Matmul{},
          .operands = {floats(to, shape, {0, 64, 1, 0}), floats(from, shape, {0, 64, 0, 1}),
                       floats(0, shape, {0, 0, 1, 64})}};
}

/// Two matrices times the vector at the start of the memory, as siblings.
Task multiplying_two(int64_t to, int64_t from, int64_t rows) {
  const auto product = [&](int64_t skipped) -> Task {
    const Dims shape{rows, 64};
    return {.kind = Matvec{DType::f32},
            .operands = {floats(to + skipped, shape, {1, 0}),
                         floats(from + skipped, shape, {64, 1}), floats(0, shape, {0, 1})},
            .after = storing_result(DType::f32)};
  };
  Task first = product(0);
  first.siblings.push_back(product(256));
  return first;
}

/// Memory that starts as small whole numbers, so that sums are exact in any order.
class Arena {
 public:
  explicit Arena(uint64_t skipped_bytes = 0)
      : skipped_(skipped_bytes),
        memory_(device_.allocate(skipped_ + arena_length * sizeof(float))) {
    std::vector<float> values(area);
    for (int64_t start = 0; start < arena_length; start += area) {
      for (int64_t i = 0; i < area; ++i) values[i] = static_cast<float>((start + i) % 7);
      device_.write(*memory_, skipped_ + start * sizeof(float),
                    {reinterpret_cast<const std::byte*>(values.data()), area * sizeof(float)});
    }
  }
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { device_.finish(); }

  BoundTask bind(Task task, bool waits = true) const {
    size_t count = 0;
    const auto place = [&](Task& member) {
      for (View& view : member.operands) view.offset += skipped_;
      count += member.operands.size();
    };
    place(task);
    std::ranges::for_each(task.siblings, place);
    return {std::move(task), std::vector(count, memory_.get()), waits};
  }

  void run(const Task& task) const {
    const BoundTask bound = bind(task);
    device_.run(bound.task, bound.memory);
  }

  std::vector<float> values() const {
    std::vector<float> all(arena_length);
    for (int64_t start = 0; start < arena_length; start += area) {
      device_.read(*memory_, skipped_ + start * sizeof(float),
                   {reinterpret_cast<std::byte*>(&all[start]), area * sizeof(float)});
    }
    return all;
  }

 private:
  Device& device_ = test::shared_device();
  uint64_t skipped_;
  std::unique_ptr<Memory> memory_;
};

bool have_same_values(const Arena& a, const Arena& b) {
  return a.values() == b.values();
}

/// Does as a runtime would with one launch: rebinds it, or else records it again.
struct Replayer {
  void run(const BoundTask& bound) {
    if (!sequence || !sequence->rebind(0, bound))
      sequence = test::shared_device().record({&bound, 1});
    sequence->run();
  }

  std::unique_ptr<Sequence> sequence;
};

TEST_CASE("new offsets, extents and constants take no recording or wait, and spare queued runs") {
  Device& device = test::shared_device();
  // Each step writes areas of its own, so one that saw a later step's arguments would leave a gap.
  const auto tasks_of = [&](int64_t step) {
    const int64_t first = (1 + 5 * step) * area;
    std::vector tasks{adding(first, 3 * step, area - 3000 * step, static_cast<float>(step + 1)),
                      multiplying(first + area, first, 64),
                      summing(first + 2 * area + step, first + area, 64 - 25 * step)};
    if (device.limits().max_siblings > 0)
      tasks.push_back(multiplying_two(first + 3 * area, first, 100 - 40 * step));
    return tasks;
  };
  const Arena expected;
  for (int64_t step = 0; step < 3; ++step) {
    for (const Task& task : tasks_of(step)) expected.run(task);
  }
  // The larger arena is past the least binding range of Vulkan.
  const Arena arena(GENERATE(0, 160) * mebibyte);
  std::vector<BoundTask> bound;
  for (const Task& task : tasks_of(0)) bound.push_back(arena.bind(task));

  const DeviceCounts before = device.counts();
  std::unique_ptr<Sequence> sequence = device.record(bound);
  sequence->run();
  for (int64_t step = 1; step < 3; ++step) {
    for (size_t i = 0; const Task& task : tasks_of(step))
      REQUIRE(sequence->rebind(i++, arena.bind(task)));
    sequence->run();
  }
  sequence.reset();
  CHECK(device.counts().recordings == before.recordings + 1);
  CHECK(device.counts().waits == before.waits);
  CHECK(device.counts().compiled == before.compiled);

  CHECK(have_same_values(arena, expected));
  CHECK(arena.values()[11 * area] == 6 + 3);
  CHECK(device.counts().waits > before.waits);
}

TEST_CASE("a launch that keeps growing is recorded only a few times") {
  const Arena expected;
  const Arena arena;
  const auto task_of = [](int64_t step) { return adding(area, area, step * area / 8, 1); };
  for (int64_t step = 1; step <= 100; ++step) expected.run(task_of(step));

  const uint64_t before = test::shared_device().counts().recordings;
  Replayer replayer;
  for (int64_t step = 1; step <= 100; ++step) replayer.run(arena.bind(task_of(step)));
  CHECK(test::shared_device().counts().recordings - before <= 8);
  CHECK(have_same_values(arena, expected));
}

TEST_CASE("a launch follows its operands to memory that has replaced theirs") {
  const Task task = GENERATE(adding(area, 0, area, 1), multiplying(2 * area, area, 64));
  const Arena expected;
  expected.run(task);
  Replayer replayer;
  for (const uint64_t skipped : {0, 0, 0, 160}) {
    const Arena arena(skipped * mebibyte);
    replayer.run(arena.bind(task));
    CHECK(have_same_values(arena, expected));
  }
}

TEST_CASE("a launch follows an operand that moves past any binding range") {
  const Arena expected;
  expected.run(adding(area, 0, area, 1));
  const Arena arena(160 * mebibyte);
  const BoundTask far = arena.bind(adding(area, 0, area, 1));
  Replayer replayer;
  replayer.run({adding(area, 0, area, 1), far.memory});
  replayer.run(far);
  CHECK(have_same_values(arena, expected));
}

TEST_CASE("tasks that do not wait end before the next that does, and before later work") {
  const Arena expected;
  const Arena arena;
  std::vector<BoundTask> bound;
  const auto add = [&](const Task& task, bool waits) {
    expected.run(task);
    bound.push_back(arena.bind(task, waits));
  };
  add(adding(area, 0, area, 1), true);
  for (int64_t i = 2; i < 8; ++i)
    add(i % 3 == 0 ? multiplying(i * area, area, 128) : adding(i * area, area, area, 2), i == 2);
  add(adding(8 * area, 2 * area, 6 * area, 3), true);
  add(multiplying(14 * area, 6 * area, 128), false);
  test::shared_device().record(bound)->run();
  for (const Arena* each : {&expected, &arena}) each->run(adding(area, 8 * area, 7 * area, 4));
  CHECK(have_same_values(arena, expected));
}

TEST_CASE("timing runs each task once, and gives each a time and a name") {
  Device& device = test::shared_device();
  const Arena expected;
  const Arena arena;
  std::vector<BoundTask> bound;
  for (const Task& task : {adding(area, area, area, 1), multiplying(2 * area, area, 128),
                           summing(3 * area, 2 * area, 128)}) {
    expected.run(task);
    bound.push_back(arena.bind(task));
    CHECK_FALSE(device.kernel_name(task).empty());
  }
  const std::vector<double> seconds = device.time_each(bound);
  REQUIRE(seconds.size() == bound.size());
  CHECK(std::ranges::min(seconds) > 0);
  CHECK(device.kernel_name(bound[0].task) != device.kernel_name(bound[1].task));
  CHECK(have_same_values(arena, expected));

  for (const BoundTask& again : bound) expected.run(again.task);
  CHECK(device.time_all(bound) > 0);
  CHECK(have_same_values(arena, expected));
}

}  // namespace
}  // namespace gpud::core
