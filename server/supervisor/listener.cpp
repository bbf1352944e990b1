#include "server/supervisor/listener.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>

namespace gpud::core::server {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

/// After an error such as running out of descriptors, which an immediate retry would repeat.
constexpr std::chrono::milliseconds accept_pause{100};

void set_option(const Descriptor& socket, int level, int option, int value) {
  setsockopt(socket.get(), level, option, &value, sizeof value);
}

Descriptor listen_on(EventLoop& loop, const Settings& settings) {
  const Address address = parse_address(settings.listen);
  try {
    const auto found = tcp::resolver(loop.context()).resolve(address.host, text(address.port));
    const auto v4 = std::ranges::find_if(
        found, [](const auto& entry) { return entry.endpoint().address().is_v4(); });
    const tcp::endpoint endpoint = *(v4 != found.end() ? v4 : found.begin());
    const bool is_loopback = endpoint.address().is_loopback();
    if (!is_loopback && !settings.insecure) {
      fail(ErrorKind::invalid, "refusing to listen on ", address.to_string(),
           ": anyone who can reach it could use this machine's devices, and nothing is encrypted. "
           "Tunnel to loopback with SSH, or pass --insecure on a network that you trust");
    }
    tcp::acceptor acceptor(loop.context(), endpoint);
    if (!is_loopback)
      log(LogLevel::warning, "--insecure: connections need no key and are not encrypted");
    log(LogLevel::info, "listening on ", acceptor.local_endpoint());
    return Descriptor(acceptor.release());
  } catch (const boost::system::system_error& error) {
    fail(ErrorKind::unavailable, "cannot listen on ", address.to_string(), ": ",
         error.code().message());
  }
}

}  // namespace

Listener::Listener(EventLoop& loop, const Settings& settings, Events events)
    : loop_(loop),
      events_(std::move(events)),
      socket_(settings.is_private ? Descriptor(inherited_channel) : listen_on(loop, settings)),
      pause_(loop) {
  fcntl(socket_.get(), F_SETFD, FD_CLOEXEC);
  if (settings.is_private) {
    watch_.emplace(loop, socket_.get(), [this] { receive_client(); });
  } else {
    watch_port();
  }
}

void Listener::watch_port() {
  watch_.emplace(loop_, socket_.get(), [this] { accept_client(); });
}

// Asio's own accept would leak the socket into every worker that starts later.
void Listener::accept_client() {
  Descriptor client(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (client) {
    set_option(client, IPPROTO_TCP, TCP_NODELAY, 1);
    // A client whose machine has vanished gives back its memory after two minutes.
    set_option(client, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(client, IPPROTO_TCP, TCP_KEEPIDLE, 60);
    set_option(client, IPPROTO_TCP, TCP_KEEPINTVL, 10);
    set_option(client, IPPROTO_TCP, TCP_KEEPCNT, 6);
    events_.on_client(std::move(client));
  } else if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
    log(LogLevel::warning, "cannot accept a client: ", system_message(errno));
    watch_.reset();
    pause_.start(accept_pause, [this] { watch_port(); });
  }
}

void Listener::receive_client() {
  std::optional<Parcel> parcel = receive_parcel(socket_.get());
  if (!parcel) {
    events_.on_parent_gone();
  } else if (parcel->socket) {
    events_.on_client(std::move(parcel->socket));
  }
}

}  // namespace gpud::core::server
