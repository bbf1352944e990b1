// A client's bytes, as far as decoded requests.

#include "fuzz/frames.hpp"
#include "fuzz/target.hpp"
#include "protocol/transport/exchange.hpp"
#include "protocol/transport/preface.hpp"

namespace gpud::fuzz {

using namespace core;

void run(std::string_view input) {
  PrefaceBytes preface{};
  input.remove_prefix(input.copy(reinterpret_cast<char*>(preface.data()), preface.size()));
  decode_preface(preface);
  Exchange exchange;
  for_each_frame(input, 1 + input.size() % 61, [&](const Frame& frame) {
    exchange.receive(frame.header());
    if (frame.header().has_message()) check_numbering(decode_request(frame), frame);
    if (frame.header().is_numbered()) exchange.consume();
  });
}

std::vector<std::string> seeds() {
  const PrefaceBytes preface = encode_preface({"cpu:0"});
  const std::string start =
      std::string(reinterpret_cast<const char*>(preface.data()), preface.size()) +
      bytes_of(encode(Hello{}));
  const TensorRef x{1, contiguous_view(DType::f32, {2, 2})};
  const Apply sum{Op::sum, {x}, x, {{{AttributeKey::axis, {1}}}}};
  const Batch batch{{Allocate{1, 16}, Write{1, 0, 16}, sum,
                     Define{1, {ArgumentStatement{}, x, ApplyStatement{Op::add, {0, 1}, 1, {}}}},
                     Replay{1, {x}}, Load{1, {}}, Read{2, 1, 0, 16}}};
  return {start + bytes_of(encode(batch, 16), 1) + bytes_of(Frame()) + bytes_of(encode(Cancel{1})) +
              bytes_of(encode(Close{})),
          start + bytes_of(encode(ListDevices{}), 1) + bytes_of(encode(Compile{"cpu:0", sum}), 2) +
              bytes_of(encode(Compile{"auto", SourceFile{"a.cl", "kernel"}}), 3)};
}

}  // namespace gpud::fuzz
