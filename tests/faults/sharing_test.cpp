// Limits, cancelling and draining.

#include <future>

#include "faults/peer.hpp"
#include "protocol/transport/preface.hpp"
#include "support/daemon.hpp"
#include "support/errors.hpp"

namespace gpud::test {
namespace {

/// Minutes of work, in ops that each end soon.
Tensor queue_long_work(const Session& session) {
  const Tensor a = session.zeros(DType::f32, {2048, 2048});
  Tensor c = session.zeros(DType::f32, {2048, 2048});
  for (int i = 0; i < 4000; ++i) apply_into(c, "matmul", {a, a});
  return c;
}

Tensor allocated(const Session& session, int64_t bytes) {
  Tensor tensor = session.zeros(DType::u8, {bytes});
  session.sync();
  return tensor;
}

TEST_CASE("a key's sessions share its memory limit, and other keys have their own") {
  const Daemon daemon({"--backends=cpu", "--max-memory=8"});
  const std::string address = with_key(daemon.add_key("pi"), daemon.address());
  const Session first = connect(address);
  const Session second = connect(address);
  std::optional<Tensor> held = allocated(first, 6 << 20);
  CHECK_ERROR(allocated(second, 4 << 20), "out_of_memory", "--max-memory");
  CHECK_NOTHROW(allocated(daemon.connect(), 8 << 20));

  // An op's own copy of an overlapping operand counts too.
  apply_into(*held, "copy", {held->slice(0, INT64_MAX, INT64_MIN, -1)});
  CHECK_ERROR(first.sync(), "out_of_memory", "--max-memory");
  held.reset();
  first.sync();
  CHECK_NOTHROW(allocated(second, 8 << 20));
}

TEST_CASE("free memory is the driver's figure and what the pool would give up") {
  core::set_environment_variable("MOCK_DRIVERS", "taken");
  const Daemon daemon({}, Daemon::Backends::mock_and_cpu);
  core::set_environment_variable("MOCK_DRIVERS", "");
  const Session session = daemon.connect("cuda:0");
  CHECK(session.counter("free_memory") == 7 << 20);
  std::optional<Tensor> held = allocated(session, 4 << 20);
  CHECK(daemon.connect("cuda:0").counter("free_memory") == 3 << 20);
  CHECK(eventually([&] { return daemon.usage().memory_free == 3 << 20; }));
  held.reset();
  CHECK(session.counter("free_memory") == 7 << 20);
  CHECK_NOTHROW(allocated(session, 7 << 20));
}

TEST_CASE("free memory is the owner's remainder if that is less") {
  const Daemon daemon({"--backends=cpu", "--max-memory=8"});
  const Tensor held = allocated(daemon.connect(), 6 << 20);
  const Session session = daemon.connect();
  CHECK(session.counter("free_memory") == 2 << 20);
  CHECK_NOTHROW(allocated(session, 2 << 20));
  CHECK(connect(with_key(daemon.add_key("pi"), daemon.address())).counter("free_memory") ==
        8 << 20);
}

TEST_CASE("the gaps between small tensors count towards the memory limit") {
  const Daemon daemon({"--backends=cpu", "--max-memory=4"});
  const Session session = daemon.connect();
  std::vector<Tensor> kept;
  const auto keep_a_few_of_each_size = [&] {
    for (int64_t size = 256; size < 1 << 16; size += std::max<int64_t>(size / 8, 256)) {
      std::vector<Tensor> all;
      while (std::ssize(all) * size < 1 << 20) all.push_back(session.zeros(DType::u8, {size}));
      for (size_t i = 0; i < all.size(); i += 16) kept.push_back(all[i]);
      session.sync();
    }
  };
  CHECK_ERROR(keep_a_few_of_each_size(), "out_of_memory", "--max-memory");
  CHECK(session.counter("memory") <= 5 << 20);
}

TEST_CASE("past the limits on sessions and tensors, the refusal names them") {
  const Daemon daemon({"--backends=cpu", "--max-sessions=2", "--max-tensors=1"});
  const Session first = daemon.connect();
  Peer second = Peer::connect(daemon.address(), "cpu:0");
  second.await_welcome();
  CHECK_ERROR(daemon.connect(), "unavailable", "--max-sessions");
  CHECK_NOTHROW(connect(with_key(daemon.add_key("pi"), daemon.address())));

  const Tensor only = allocated(first, 1);
  CHECK_ERROR(first.zeros(DType::u8, {1}), "out_of_memory", "--max-tensors");
  CHECK_ERROR(second.run({core::Allocate{1, 1}, core::Allocate{2, 1}, core::Sync{}}),
              "out_of_memory", "--max-tensors");
}

TEST_CASE("the library keeps to the limits on frames and ops, and others are refused") {
  const Daemon daemon({"--backends=cpu", "--max-frame=64", "--max-ops=16"});
  const Session session = daemon.connect();
  const Tensor x = session.upload({1 << 18}, std::vector<int>(1 << 18, 1)).slice(0, -2, 1 << 18);
  const Program count_up(session, {}, [&](const auto&) {
    for (int i = 0; i < 1000; ++i) apply_into(x, "add", {x, session.scalar(1)});
  });
  count_up.replay({});
  for (int i = 0; i < 1000; ++i) apply_into(x, "add", {x, session.scalar(1)});
  CHECK(x.to_vector<int>() == std::vector{2001, 2001});

  const auto peer = [&] { return Peer::connect(daemon.address(), "cpu:0"); };
  CHECK_ERROR(peer().run({core::Write{1, 0, 1 << 16}}, 1 << 16), "protocol", "--max-frame");
  CHECK_ERROR(peer().run(std::vector<core::Command>(17, core::Sync{})), "protocol", "--max-ops");
}

TEST_CASE("a replay gets a frame to itself if it must, and one that is larger still is refused") {
  const Daemon daemon({"--backends=cpu", "--max-frame=64"});
  const Session session = daemon.connect();
  const Tensor x = session.zeros(DType::i32, Shape(GPUD_MAX_RANK, 1));
  const auto count_up = [&](size_t arguments) {
    const std::vector given(arguments, x);
    const Program program(session, given, [&](const auto& tensors) {
      apply_into(tensors[0], "add", {tensors.back(), session.scalar(1)});
    });
    const Tensor waiting = session.upload({3000}, std::vector<int>(3000));
    program.replay(given);
  };
  count_up(110);
  CHECK_ERROR(count_up(120), "out_of_memory", "--max-frame");
  CHECK(x.to_vector<int>() == std::vector{1});
}

TEST_CASE("handshakes that stall are dropped for newer ones") {
  const Daemon daemon({"--backends=cpu", "--max-handshakes=4"});
  const Session before = daemon.connect();
  const core::PrefaceBytes preface = core::encode_preface({"cpu:0", true});
  std::vector<Peer> stalled;
  CHECK(eventually([&] {
    stalled.emplace_back(Peer::connect(daemon.address()))
        .send_bytes({preface.data(), preface.size()});
    return daemon.log().find("4 handshakes (gpud --max-handshakes)") != std::string::npos;
  }));
  CHECK_NOTHROW(daemon.connect().sync());
}

TEST_CASE("cancelling drops queued work, and keeps uploads and the session") {
  const Daemon daemon;
  const Session session = daemon.connect();
  const Tensor result = queue_long_work(session);
  float unused = 0;
  const Ticket behind_it = session.zeros(DType::f32, {}).read_begin(&unused, sizeof unused);
  const Tensor kept = session.upload({1}, std::vector{7});
  const Tensor unsent = kept + 1;
  session.cancel();

  CHECK_ERROR(behind_it.wait(), "cancelled", "cancelled");
  CHECK_ERROR(result.to_vector<float>(), "cancelled", "cancelled");
  CHECK_ERROR(unsent.to_vector<int>(), "cancelled", "cancelled");
  CHECK((kept + 1).to_vector<int>() == std::vector{8});
  CHECK_NOTHROW(session.sync());
}

TEST_CASE("cancelling ends another thread's wait") {
  const Daemon daemon;
  const Session session = daemon.connect();
  auto waiter = std::async(std::launch::async, [&] {
    return error_of([&] { queue_long_work(session).to_vector<float>(); });
  });
  CHECK(eventually([&] { return daemon.usage().queued_ops > 4000 && daemon.usage().load > 0.5; }));
  while (waiter.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready)
    session.cancel();
  CHECK(is_error(waiter.get(), "cancelled", ""));
}

TEST_CASE("after SIGTERM a busy client is told and may finish, and the drain time ends the rest") {
  Daemon daemon({"--backends=cpu", "--drain-time=3"});
  const Session busy = daemon.connect();
  const Tensor endless = queue_long_work(daemon.connect());
  Session::of(endless).flush();
  const Tensor x = busy.upload({1}, std::vector{7});
  send_signal(daemon.pid(), Signal::terminate);
  CHECK(eventually([&] {
    busy.sync();
    return busy.is_draining();
  }));
  CHECK((x + x).to_vector<int>() == std::vector{14});
  CHECK_ERROR(daemon.connect(), "unavailable", "");
  CHECK_ERROR(endless.to_vector<float>(), "state_lost", "shutting down");
  CHECK(daemon.stops_cleanly());
}

}  // namespace
}  // namespace gpud::test
