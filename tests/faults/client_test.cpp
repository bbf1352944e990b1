// libgpud against daemons that misbehave, and against its own callers.

#include <future>
#include <span>

#include "faults/peer.hpp"
#include "support/daemon.hpp"
#include "support/errors.hpp"

namespace gpud::test {
namespace {

using namespace std::chrono_literals;

/// Welcomes one client, then plays `script`.
class ScriptedDaemon {
 public:
  explicit ScriptedDaemon(const std::function<void(Peer&)>& script,
                          uint16_t version = core::protocol_version)
      : player_(std::async(std::launch::async, [this, script, version] {
          Peer peer(port_.accept());
          peer.skip_preface();
          peer.receive();
          core::Welcome welcome;
          welcome.greeting.protocol = version;
          welcome.device = {
              .id = "cpu:0", .max_allocation = UINT32_MAX, .dtypes = core::DTypeSet::all()};
          peer.send_unnumbered(core::encode(welcome));
          script(peer);
        })) {}

  Session connect(std::chrono::milliseconds timeout = 30s) const {
    const Server server(port_.address());
    server.set_timeout(timeout);
    return server.connect();
  }

 private:
  Listener port_;
  std::future<void> player_;
};

void ignore_everything(Peer& peer) {
  while (peer.receive()) continue;
}

core::Frame answer(size_t size) {
  core::Frame frame = core::encode(core::Result{1, true, std::nullopt}, size);
  std::fill_n(frame.payload().data, size, std::byte{0});
  return frame;
}

std::vector<float> read_four(const Session& session) {
  return session.zeros(DType::f32, {4}).to_vector<float>();
}

void upload_much(const Session& session) {
  session.upload({32 << 20}, std::vector<uint8_t>(32 << 20));
}

TEST_CASE("upload, compute and read are one frame and one answer") {
  size_t commands = 0;
  {
    const ScriptedDaemon daemon([&](Peer& peer) {
      commands =
          std::get<core::Batch>(core::decode_request(peer.receive().value())).commands.size();
      peer.send(answer(16));
      ignore_everything(peer);
    });
    const Tensor a = daemon.connect().upload({2, 2}, std::vector<float>{1, 2, 3, 4});
    const Tensor product = matmul(a, a);
    CHECK((product + a).to_vector<float>().size() == 4);
  }
  CHECK(commands == 7);  // three allocations, the write, two ops and the read
}

TEST_CASE("a daemon that stops answering is a timeout, in every wait") {
  CHECK_ERROR(read_four(ScriptedDaemon(ignore_everything).connect(500ms)), "timeout", "0.5 s");
  CHECK_ERROR(upload_much(ScriptedDaemon(ignore_everything).connect(500ms)), "timeout", "0.5 s");
  const auto poll_forever = [](const Session& session) {
    float value = 0;
    const Ticket ticket = session.zeros(DType::f32, {}).read_begin(&value, sizeof value);
    eventually([&] { return ticket.poll(); });
  };
  CHECK_ERROR(poll_forever(ScriptedDaemon(ignore_everything).connect(500ms)), "timeout", "0.5 s");
  const Listener mute;
  const Server server(mute.address());
  server.set_timeout(100ms);
  CHECK_ERROR(server.list_devices(), "timeout", mute.address());
}

TEST_CASE("a daemon that closes is an error, and no SIGPIPE") {
  const auto close_mid_reply = [](Peer& peer) {
    peer.receive();
    const core::Frame frame = answer(16);
    peer.send_bytes({frame.bytes().data, frame.bytes().size - 5});
  };
  CHECK_ERROR(read_four(ScriptedDaemon(close_mid_reply).connect()), "state_lost",
              "lost the connection");
  CHECK_ERROR(upload_much(ScriptedDaemon([](Peer&) {}).connect()), "state_lost",
              "lost the connection");
}

TEST_CASE("an answer of the wrong size never reaches the caller's memory") {
  const size_t size = GENERATE(15, 17);
  const ScriptedDaemon daemon([&](Peer& peer) {
    peer.receive();
    peer.send(answer(size));
  });
  CHECK_ERROR(read_four(daemon.connect()), "protocol", "wrong size");
}

TEST_CASE("another version or another protocol is named as such") {
  CHECK_ERROR(ScriptedDaemon(ignore_everything, 1).connect(), "protocol",
              "version 2 and the daemon version 1");
  const Listener port;
  const auto web_server = std::async(std::launch::async, [&] {
    Peer peer(port.accept());
    const auto page = std::as_bytes(std::span("HTTP/1.1 400 Bad Request\r\n\r\n"));
    peer.skip_preface();
    peer.send_bytes({page.data(), page.size()});
    ignore_everything(peer);
  });
  CHECK_ERROR(connect(port.address()), "protocol", "no gpud daemon");
  web_server.wait();
}

TEST_CASE("tickets finish in any order, and may be abandoned") {
  const Daemon daemon;
  const Session session = daemon.connect();
  constexpr int64_t count = 3 << 20;
  const Tensor large = session.upload({count}, std::vector<int>(count, 5));
  std::vector<int> first(count);
  std::vector<int> second(count);
  const Ticket early = large.read_begin(first.data(), 4 * count);
  {
    std::vector<int> freed(count);
    large.read_begin(freed.data(), 4 * count);
  }
  const Ticket late = (large + large).read_begin(second.data(), 4 * count);
  upload_much(session);  // both directions are full at once
  CHECK(eventually([&] { return late.poll(); }));
  early.wait();
  CHECK(std::ranges::count(first, 5) == count);
  CHECK(std::ranges::count(second, 10) == count);
}

TEST_CASE("threads share a session, and batches of any length") {
  const Daemon daemon;
  const Tensor one = daemon.connect().upload({}, std::vector{1});
  const auto count_up = [&] {
    Tensor total = one;
    for (int i = 1; i < 5000; ++i) total = total + one;
    return total.to_vector<int>()[0];
  };
  auto other = std::async(std::launch::async, count_up);
  CHECK(count_up() == 5000);
  CHECK(other.get() == 5000);
}

TEST_CASE("a caller's mistakes are refused at once") {
  const Daemon daemon;
  const Session session = daemon.connect();
  const Tensor x = session.zeros(DType::f32, {2, 3});
  CHECK_ERROR(matmul(x, x), "invalid", "matmul: cannot multiply shapes [2, 3] and [2, 3]");
  CHECK_ERROR(x + x.matrix_transpose(), "invalid",
              "add: shapes [2, 3] and [3, 2] do not broadcast");
  CHECK_ERROR(x + daemon.connect().zeros(DType::f32, {}), "invalid", "different sessions");
  CHECK_ERROR(x.as_strided(DType::f32, 4, {6}, {1}), "invalid", "outside its buffer");
  CHECK_ERROR(x.as_strided(DType::f32, 0, {2, 3}, {1}), "invalid", "differ in length");
  CHECK_ERROR(x.reshape({4, -1}), "invalid", "cannot reshape");
  CHECK_ERROR(x.write("abc", 3), "invalid", "takes 24 bytes, not 3");
  CHECK_ERROR(x.read(nullptr, 24), "invalid", "'data' is null");
  CHECK_ERROR(session.zeros(DType::f32, {INT64_MAX, 2}), "invalid", "overflows");
  CHECK_ERROR(session.zeros(DType{65536}, {}), "invalid", "unknown dtype 65536");
  CHECK_ERROR(session.zeros(DType::f32, Shape(33, 1)), "invalid", "at most 32 dimensions");
  CHECK(x.matrix_transpose().reshape({6}).to_vector<float>() == std::vector<float>(6));
  session.close();
  CHECK_ERROR(x + x, "state_lost", "it was closed");
}

}  // namespace
}  // namespace gpud::test
