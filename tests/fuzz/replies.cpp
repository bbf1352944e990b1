// A daemon's bytes, through the library. The first byte says what the client asks.

#include <gpud/gpud.hpp>
#include <sys/socket.h>

#include <future>

#include "fuzz/frames.hpp"
#include "fuzz/target.hpp"
#include "protocol/transport/preface.hpp"
#include "support/sockets.hpp"

namespace gpud::fuzz {
namespace {

void ask(const Server& server, char question) {
  if (question == 'd') {
    server.list_devices();
  } else if (question == 'u') {
    server.list_usage();
  } else if (question == 'c') {
    server.compile("cpu:0", "a.cl", "kernel");
  } else if (question == 'p') {
    profile(server.connect(), [] {});
  } else if (question == 'k') {
    const Session session = server.connect_for_kernels();
    session.kernel("")({session.zeros(DType::f32, {4}), 1}, {4, 4});
  } else {
    const Session session = server.connect();
    session.device();
    session.zeros(DType::f32, {4}).to_vector<float>();
  }
}

/// The welcome, and once the client has asked, the rest. It then resets the connection, which
/// leaves no port in TIME_WAIT.
void play(const test::Descriptor& client, std::string_view input) {
  const size_t welcome =
      input.size() < 4
          ? input.size()
          : std::min<size_t>(input.size(), sizeof(core::FrameHeader) +
                                               core::load_unaligned<uint32_t>(input.data()));
  std::array<char, 4096> heard;
  test::receive_all(client, heard.data(),
                    sizeof(core::PrefaceBytes) + core::encode(core::Hello{}).bytes().size);
  test::send_all(client, input.data(), welcome);
  if (welcome < input.size() && recv(client.get(), heard.data(), heard.size(), 0) > 0)
    test::send_all(client, input.data() + welcome, input.size() - welcome);
  const linger at_once{1, 0};
  setsockopt(client.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

}  // namespace

void run(std::string_view input) {
  if (input.empty()) return;
  const test::Listener port;
  [[maybe_unused]] const auto daemon =
      std::async(std::launch::async, [&] { play(port.accept(), input.substr(1)); });
  const Server server(port.address());
  server.set_timeout(std::chrono::milliseconds(250));
  ask(server, input[0]);
}

std::vector<std::string> seeds() {
  using namespace core;
  Welcome welcome;
  welcome.device = {.id = "cpu:0",
                    .max_allocation = 1 << 20,
                    .dtypes = DTypeSet::all(),
                    .withdrawn = {{Op::add, core::DType::f16}}};
  const std::string start = bytes_of(encode(welcome)) + bytes_of(Frame());
  const core::DeviceList devices{
      {*welcome.device}, {{"cuda", "", "none"}}, {{"cuda", "none", "true"}}};
  const core::UsageList usage{{{.id = "cpu:0", .sessions = {{1, "pi"}}}}};
  const ProfiledLaunch launch{{{Op::add, 3}}, "map", {4}, {{core::DType::f32, {4}, true}},
                              1e-6,           true};
  const KernelSignature signature{
      "scale",
      {{core::KernelParameter::Kind::written, core::DType::f32, 4, "x"}, {{}, core::DType::i32}},
      {0, 2, 1},
      {64, 64, 64},
      {1000, 1000, 1000},
      64};
  return {'k' + start + bytes_of(encode(DefinedKernel{1, signature, "log"}), 1),
          'p' + start + bytes_of(encode(ProfilePart{1, false, {launch}, {}}), 1) +
              bytes_of(encode(ProfilePart{1, true, {launch}, {2, 1e-3}}), 2),
          'd' + start + bytes_of(encode(devices), 1),
          'u' + start + bytes_of(encode(usage), 1),
          'c' + start + bytes_of(encode(core::Build{true, "ptx", 1, "", "log", "code", true}), 1) +
              bytes_of(encode(core::Build{}), 2) + bytes_of(encode(Result{0, true, {}}), 3),
          'r' + start + bytes_of(encode(Result{1, false, {}}, 8), 1) +
              bytes_of(encode(Draining{})) + bytes_of(encode(Result{1, true, {}}, 8), 2)};
}

}  // namespace gpud::fuzz
