#include "server/supervisor/listener.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include "protocol/transport/address.hpp"
#include "server/io/descriptor_limit.hpp"
#include "server/process/log.hpp"

namespace gpud::core::server {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

/// After an error or a lack of descriptors, which an immediate retry would only repeat.
constexpr std::chrono::milliseconds accept_pause{100};

void set_option(const Descriptor& socket, int level, int option, int value) {
  setsockopt(socket.get(), level, option, &value, sizeof value);
}

}  // namespace

Listener::Listener(EventLoop& loop, const std::string& address, OnClient on_client)
    : loop_(loop), on_client_(std::move(on_client)), pause_(loop) {
  bind_to(address);
  fcntl(socket_.get(), F_SETFD, FD_CLOEXEC);
  fcntl(socket_.get(), F_SETFL, O_NONBLOCK);
  watch_port();
}

Listener::Listener(EventLoop& loop, Descriptor listening, OnClient on_client)
    : loop_(loop), on_client_(std::move(on_client)), socket_(std::move(listening)), pause_(loop) {
  watch_port();
}

Listener::Listener(EventLoop& loop, OnClient on_client, Callback on_parent_gone)
    : loop_(loop), on_client_(std::move(on_client)), socket_(inherited_channel), pause_(loop) {
  fcntl(socket_.get(), F_SETFD, FD_CLOEXEC);
  watch_.emplace(loop, socket_.get(), [this, on_gone = std::move(on_parent_gone)] {
    std::optional<Parcel> parcel = receive_parcel(socket_.get());
    if (!parcel) {
      on_gone();
    } else if (parcel->socket) {
      on_client_(std::move(parcel->socket));
    }
  });
}

void Listener::bind_to(const std::string& written) {
  const Address address = parse_address(written);
  if (address.key) fail(ErrorKind::invalid, "an address to listen on takes no key; see --key-file");
  try {
    const auto found = tcp::resolver(loop_.context()).resolve(address.host, text(address.port));
    const auto v4 = std::ranges::find_if(
        found, [](const auto& entry) { return entry.endpoint().address().is_v4(); });
    const tcp::endpoint endpoint = *(v4 != found.end() ? v4 : found.begin());
    tcp::acceptor acceptor(loop_.context(), endpoint);
    is_loopback_ = endpoint.address().is_loopback();
    address_ = text(acceptor.local_endpoint());
    socket_ = Descriptor(acceptor.release());
  } catch (const boost::system::system_error& error) {
    fail(ErrorKind::unavailable, "cannot listen on ", address.to_string(), ": ",
         error.code().message());
  }
}

void Listener::watch_port() {
  watch_.emplace(loop_, socket_.get(), [this] { accept_client(); });
}

// Asio's own accept would leak the socket into every worker that starts later.
void Listener::accept_client() {
  if (!can_refuse_more_clients()) {
    pause();  // new clients wait in the kernel's queue
    return;
  }
  Descriptor client(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (client) {
    set_option(client, IPPROTO_TCP, TCP_NODELAY, 1);
    // A client whose machine has vanished counts as dropped after two minutes.
    set_option(client, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(client, IPPROTO_TCP, TCP_KEEPIDLE, 60);
    set_option(client, IPPROTO_TCP, TCP_KEEPINTVL, 10);
    set_option(client, IPPROTO_TCP, TCP_KEEPCNT, 6);
    on_client_(std::move(client));
  } else if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
    log(LogLevel::warning, "cannot accept a client: ", system_message(errno));
    pause();
  }
}

void Listener::pause() {
  watch_.reset();
  pause_.start(accept_pause, [this] { watch_port(); });
}

}  // namespace gpud::core::server
