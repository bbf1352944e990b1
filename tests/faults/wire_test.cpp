// Bytes that break the protocol end their own connection, and no other.

#include <map>
#include <random>

#include "faults/peer.hpp"
#include "protocol/transport/preface.hpp"
#include "support/daemon.hpp"
#include "support/errors.hpp"

namespace gpud::core {
namespace {

using test::Peer;

struct WithBystander {
  ~WithBystander() {
    CHECK((tensor + tensor).to_vector<float>() == std::vector<float>{2, 4});
    CHECK(daemon.stops_cleanly());
  }

  Peer greeted(const std::string& device = "cpu:0") const {
    return Peer::connect(daemon.address(), device);
  }

  Peer after_preface(const PrefaceBytes& preface) const {
    Peer peer = Peer::connect(daemon.address());
    peer.send_bytes({preface.data(), preface.size()});
    return peer;
  }

  test::Daemon daemon;
  Tensor tensor = daemon.connect().upload({2}, std::vector<float>{1, 2});
};

TEST_CASE_METHOD(WithBystander, "a version mismatch names both versions") {
  PrefaceBytes preface = encode_preface({"cpu:0"});
  Peer late = after_preface(preface);
  Hello hello;
  hello.greeting.protocol = 7;
  late.send_unnumbered(encode(hello));
  CHECK_ERROR(late.await_result(), "protocol", "version 7 and the daemon version 2");
  preface[4] = std::byte{9};
  CHECK_ERROR(after_preface(preface).await_result(), "protocol",
              "version 9 and the daemon version 2");
}

TEST_CASE_METHOD(WithBystander, "messages out of place") {
  CHECK_ERROR(after_preface(encode_preface({"cpu:0"})).run({Sync{}}), "protocol", "must be hello");
  CHECK_ERROR(greeted("").run({Sync{}}), "protocol", "computes nothing");
  CHECK_ERROR(greeted().run({Write{1, 0, 9}}, 8), "protocol", "do not add up");
  CHECK_ERROR(greeted().run(std::vector<Command>(4097, Release{})), "protocol",
              "the limit is 4096");
}

TEST_CASE_METHOD(WithBystander, "malformed frames") {
  const auto answer_to = [&](FrameHeader header, bool is_batch = false) {
    Frame frame = is_batch ? encode(Batch{}) : Frame(8);
    if (is_batch) header.message_size = frame.header().message_size;
    if (!is_batch) std::fill_n(frame.body().data, 8, std::byte{0xff});
    frame.set_header(header);
    Peer peer = greeted();
    peer.send_bytes(frame.bytes());
    peer.await_result();
  };
  CHECK_ERROR(answer_to({1U << 30, 0, 1, 0}), "protocol", "the limits are");
  CHECK_ERROR(answer_to({7, 0, 1, 0}), "protocol", "malformed header");
  CHECK_ERROR(answer_to({8, 0, 1, 0}), "protocol", "segment table");
  CHECK_ERROR(answer_to({0, 0, 5, 0}, true), "protocol", "numbered 5 instead of 1");
  CHECK_ERROR(answer_to({0, 0, 0, 0}, true), "protocol", "is unnumbered");
  CHECK_ERROR(answer_to({0, 0, 1, 99}, true), "protocol", "never sent");
}

TEST_CASE_METHOD(WithBystander,
                 "a client that does not read is held back, and holds no other back") {
  Peer greedy = greeted();
  greedy.send(encode(Batch{{Allocate{1, 256 * mebibyte}, Read{1, 1, 0, 256 * mebibyte}}}));
  greedy.receive();  // the welcome
  size_t received = 0;
  while (received < window_size) received += greedy.receive().value().bytes().size;
  CHECK(tensor.to_vector<float>().size() == 2);
  greedy.send_unnumbered(encode(Hello{}));  // earns a goodbye, and nothing else passes the window
  CHECK(std::holds_alternative<Goodbye>(decode_reply(greedy.receive().value())));
}

TEST_CASE_METHOD(WithBystander, "silent connections lock nobody out") {
  std::vector<Peer> silent;
  while (silent.size() < 600) silent.push_back(Peer::connect(daemon.address()));
  CHECK_NOTHROW(greeted().run({Sync{}}));
}

TEST_CASE("batches with random damage never harm the worker") {
  test::Daemon daemon({"--backends=cpu", "--resume-time=0"});
  const auto matrix = [](BufferId buffer) {
    return TensorRef{buffer, {DType::f32, 64, {2, 3, 3}, {9, 3, 1}}};
  };
  const Batch batch{{Allocate{1, 256}, Allocate{2, 256}, Write{1, 0, 16},
                     Apply{Op::matmul, {matrix(1), matrix(1)}, matrix(2), {}},
                     Apply{Op::add, {matrix(1), matrix(2)}, matrix(1), {}},
                     Apply{Op::sum,
                           {matrix(2)},
                           {1, {DType::f32, 0, {2, 3}, {3, 1}}},
                           {{{AttributeKey::axis, {1}}}}},
                     Allocate{3, 256},
                     Apply{Op::multiply, {matrix(1), TensorRef::of(2.0)}, matrix(3), {}},
                     Apply{Op::gelu, {matrix(3)}, matrix(2), {}}, Release{3},
                     Define{1,
                            {ArgumentStatement{}, matrix(2),
                             ViewStatement{0, {ViewChange::Kind::permute, {2, 0, 1}}},
                             ViewStatement{2, {ViewChange::Kind::reshape, {2, 3, -1}}},
                             ApplyStatement{Op::softmax, {3}, {}, {{{AttributeKey::axis, {1}}}}},
                             ApplyStatement{Op::scaled_dot_product_attention, {4, 1, 0}, 1, {}}}},
                     Replay{1, {matrix(1)}}, Release{1}, Read{1, 2, 0, 256}}};
  std::mt19937 random(4783);
  std::map<std::string, int> outcomes;
  for (int trial = 0; trial < 1500; ++trial) {
    Frame frame = encode(batch, 16);
    std::fill_n(frame.payload().data, 16, std::byte{1});
    for (int flips = 1 + trial % 3; flips > 0; --flips) {
      const size_t word = random() % (frame.message().size / 8);
      frame.body().data[8 * word + (random() % 2 == 0 ? 0 : random() % 8)] ^= std::byte{1}
                                                                              << random() % 8;
    }
    Peer peer = Peer::connect(daemon.address(), "cpu:0");
    peer.send(std::move(frame));
    const std::string outcome = test::error_of([&] { peer.run({Sync{}}); });
    ++outcomes[outcome.substr(0, outcome.find(':'))];
  }
  CAPTURE(outcomes);
  CHECK((outcomes["no error"] > 0 && outcomes["invalid"] > 0 && outcomes["protocol"] > 0));
  CHECK(outcomes["state_lost"] + outcomes["internal"] == 0);
  CHECK(daemon.stops_cleanly());
}

}  // namespace
}  // namespace gpud::core
