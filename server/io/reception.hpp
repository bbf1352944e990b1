#pragma once

#include <list>

#include "server/io/link.hpp"
#include "server/keys/key_ring.hpp"

namespace gpud::core::server {

/// How long a new client has for its preface, and again for its handshake and hello.
constexpr std::chrono::seconds greeting_timeout{10};

/// A client that has sent its preface, and proved nothing yet.
struct Caller {
  /// Tells it to go on waiting, unless it has a key: then nothing may come before the handshake.
  void reassure() const;

  Descriptor socket;
  Preface preface;
  Owner claimed;  // if it asks for kernels: whose worker is to serve it
};

/// A client that has proved its key, if it claimed one, and said hello.
struct Guest {
  Stream stream;
  Owner owner;
  std::string cipher;
  std::string peer;
  Hello hello;
};

/// Makes guests of callers.
class Reception {
 public:
  /// It takes the guest's stream, or throws the error that the guest is to be told.
  using OnGuest = std::function<void(Guest&)>;

  Reception(EventLoop& loop, const Settings& settings)
      : loop_(loop), settings_(settings), keys_(settings) {}

  KeyRing& keys() { return keys_; }

  void admit(Caller caller, OnGuest on_guest);

  /// A caller with a key is told only once it has proved it.
  void refuse(Caller caller, const Error& error);

  /// Callers that were dropped or turned away before their hello.
  uint64_t failures() const { return failures_; }

 private:
  struct Pending {
    enum class Stage : uint8_t { handshake, preface, header, hello };

    explicit Pending(EventLoop& loop) : deadline(loop) {}

    Guest guest;
    Preface preface;
    OnGuest on_guest;
    std::optional<Error> refusal;  // instead
    Tls* tls = nullptr;
    std::optional<ReadWatch> watch;
    Timer deadline;

    Stage stage = Stage::header;
    PrefaceBytes repeated{};
    FrameHeader header;
    Frame hello;
    size_t received = 0;  // of what this stage reads
  };
  using Position = std::list<Pending>::iterator;

  Position enter(Caller caller);
  void advance(Position pending);

  // These give false if they have to wait, and throw `unavailable` to drop the caller.
  static bool shake_hands(Pending& pending);
  static bool fill(Pending& pending, MutableBytes space);
  static bool read_greeting(Pending& pending);

  void drop(Position pending, const std::string& why);

  EventLoop& loop_;
  const Settings& settings_;
  KeyRing keys_;
  std::list<Pending> pending_;  // oldest first
  uint64_t failures_ = 0;
};

/// Throws unless the guest's owner, which has so many sessions, may open another.
void require_room_for_session(const Guest& guest, size_t held, const Settings& settings);

}  // namespace gpud::core::server
