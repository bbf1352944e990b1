#include "faults/peer.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include "protocol/address.hpp"

namespace gpud::test {
namespace {

using namespace core;

sockaddr_in loopback(uint16_t port) {
  return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
}

Descriptor bounded(Descriptor socket) {
  const timeval patience{60, 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(socket.get(), SOL_SOCKET, option, &patience, sizeof patience);
  }
  return socket;
}

Descriptor tcp_socket() {
  return bounded(Descriptor(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)));
}

void check(bool succeeded) {
  if (!succeeded) throw std::runtime_error("a test's socket failed: " + system_message(errno));
}

}  // namespace

Peer::Peer(Descriptor socket) : socket_(bounded(std::move(socket))) {}

Peer Peer::connect(const std::string& address) {
  Descriptor socket = tcp_socket();
  const sockaddr_in target = loopback(parse_address(address).port);
  check(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&target), sizeof target) == 0);
  return Peer(std::move(socket));
}

Peer Peer::connect(const std::string& address, const std::string& device) {
  Peer peer = connect(address);
  const PrefaceBytes preface = encode_preface({device});
  peer.send_bytes({preface.data(), preface.size()});
  peer.send_unnumbered(encode(Hello{}));
  return peer;
}

void Peer::send_bytes(ConstBytes bytes) {
  ::send(socket_.get(), bytes.data, bytes.size, MSG_NOSIGNAL);
}

void Peer::send(Frame frame) {
  FrameHeader header = frame.header();
  header.sequence = ++sent_;
  frame.set_header(header);
  send_bytes(frame.bytes());
}

void Peer::skip_preface() {
  PrefaceBytes preface;
  check(recv(socket_.get(), preface.data(), preface.size(), MSG_WAITALL) > 0);
}

std::optional<Frame> Peer::receive() {
  while (true) {
    while (std::optional<Frame> frame = reader_.take()) {
      if (frame->header().has_message()) return frame;
    }
    const MutableBytes space = reader_.space();
    const ssize_t count = recv(socket_.get(), space.data, space.size, 0);
    check(count >= 0 || errno == ECONNRESET);
    if (count <= 0) return std::nullopt;
    reader_.advance(count);
  }
}

void Peer::run(std::vector<Command> commands, size_t payload_size) {
  Frame frame = encode(Batch{std::move(commands)}, payload_size);
  std::fill_n(frame.payload().data, payload_size, std::byte{0});
  send(std::move(frame));
  await_result();
}

void Peer::await_result() {
  while (const std::optional<Frame> frame = receive()) {
    const Reply reply = decode_reply(*frame);
    if (const auto* goodbye = std::get_if<Goodbye>(&reply)) throw core::Error(goodbye->error);
    const auto* result = std::get_if<Result>(&reply);
    if (result && result->error) throw core::Error(*result->error);
    if (result && result->last) return;
  }
  fail(ErrorKind::state_lost, "closed without a goodbye");
}

Port::Port() : socket_(tcp_socket()) {
  sockaddr_in local = loopback(0);
  socklen_t size = sizeof local;
  auto* address = reinterpret_cast<sockaddr*>(&local);
  check(bind(socket_.get(), address, size) == 0 && listen(socket_.get(), 8) == 0 &&
        getsockname(socket_.get(), address, &size) == 0);
  address_ = text("127.0.0.1:", ntohs(local.sin_port));
}

Peer Port::accept() const {
  return Peer(Descriptor(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)));
}

}  // namespace gpud::test
