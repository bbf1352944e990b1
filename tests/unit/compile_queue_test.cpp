// Whose kernels the compiling thread makes, and in what order.

#include "server/worker/compile_queue.hpp"

#include <latch>

#include "support/errors.hpp"

namespace gpud::core::server {
namespace {

class FakeCompilation final : public Compilation {
 public:
  explicit FakeCompilation(std::function<void()> work) : work_(std::move(work)) {}

  void run(const Rehearse& /*rehearse*/) override { work_(); }
  bool is_done() const override { return false; }
  double seconds() const override { return 0; }

 private:
  std::function<void()> work_;
};

TEST_CASE("the kernels that a session has given up on are not compiled ahead of another's") {
  std::latch all_are_queued(1);
  std::latch last_is_done(1);
  std::vector<int> compiled;
  const auto first = std::make_shared<int>();
  const auto restless = std::make_shared<int>();
  const auto last = std::make_shared<int>();

  CompileQueue queue({});
  const auto add = [&](const std::shared_ptr<int>& waiter, std::function<void()> work) {
    queue.add(std::make_shared<FakeCompilation>(std::move(work)), waiter, [] {});
  };
  add(first, [&] { all_are_queued.wait(); });
  for (int kernel = 1; kernel <= 100; ++kernel)
    add(restless, [&, kernel] { compiled.push_back(kernel); });
  add(std::make_shared<int>(), [&] { compiled.push_back(0); });  // its session has gone
  add(last, [&] { last_is_done.count_down(); });
  all_are_queued.count_down();
  last_is_done.wait();
  CHECK(compiled == std::vector{100});
}

TEST_CASE("spare threads compile beside the first, and only what is still wanted") {
  std::latch first_may_end(1);
  std::latch wanted_is_done(1);
  bool compiled_unwanted = false;
  const auto waiter = std::make_shared<int>();
  const auto wanted = std::make_shared<FakeCompilation>([&] { wanted_is_done.count_down(); });

  CompileQueue queue({}, 1);
  queue.add(std::make_shared<FakeCompilation>([&] { first_may_end.wait(); }), waiter, [] {});
  const std::weak_ptr unwanted =
      std::make_shared<FakeCompilation>([&] { compiled_unwanted = true; });
  queue.add_early({unwanted, wanted});
  wanted_is_done.wait();
  first_may_end.count_down();
  CHECK(!compiled_unwanted);
}

}  // namespace
}  // namespace gpud::core::server
