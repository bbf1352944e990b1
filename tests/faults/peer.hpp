#pragma once

// One end of a connection that follows no rule unless told to.

#include "protocol/codec.hpp"
#include "protocol/exchange.hpp"
#include "protocol/handover.hpp"

namespace gpud::test {

class Peer {
 public:
  explicit Peer(core::Descriptor socket);

  /// To a loopback address. A `device` gets a proper preface and hello first.
  static Peer connect(const std::string& address);
  static Peer connect(const std::string& address, const std::string& device);

  /// Errors are ignored, since the other end is entitled to close.
  void send_bytes(core::ConstBytes bytes);
  void send(core::Frame frame);
  void send_unnumbered(const core::Frame& frame) { send_bytes(frame.bytes()); }

  void skip_preface();

  /// The next frame with a message. Nothing once the other end has closed.
  std::optional<core::Frame> receive();

  /// These throw the error of a result or a goodbye.
  void run(std::vector<core::Command> commands, size_t payload_size = 0);
  void await_result();

 private:
  core::Descriptor socket_;
  core::FrameReader reader_;
  uint64_t sent_ = 0;
};

/// A free loopback port, on which a test plays the daemon.
class Port {
 public:
  Port();
  const std::string& address() const { return address_; }
  Peer accept() const;

 private:
  core::Descriptor socket_;
  std::string address_;
};

}  // namespace gpud::test
