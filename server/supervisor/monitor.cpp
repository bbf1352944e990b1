#include "server/supervisor/monitor.hpp"

#include <sys/socket.h>

#include "base/error.hpp"
#include "protocol/transport/stream.hpp"

namespace gpud::core::server {
namespace {

constexpr size_t max_visits = 64;
constexpr size_t max_request_size = 16 * kibibyte;
constexpr std::chrono::seconds visit_timeout{5};

const char* phrase_of(int status) {
  return status == 200   ? "OK"
         : status == 404 ? "Not Found"
         : status == 405 ? "Method Not Allowed"
                         : "Service Unavailable";
}

}  // namespace

Monitor::Monitor(EventLoop& loop, const std::string& address, PageAt page_at)
    : loop_(loop),
      page_at_(std::move(page_at)),
      listener_(loop, address, [this](Descriptor socket) { admit(std::move(socket)); }) {}

void Monitor::admit(Descriptor socket) {
  if (visits_.size() >= max_visits) visits_.pop_front();
  const auto visit = visits_.emplace(visits_.end(), loop_, std::move(socket));
  visit->watch.emplace(loop_, visit->socket.get(), [this, visit] { read(visit); });
  visit->deadline.start(visit_timeout, [this, visit] { visits_.erase(visit); });
}

void Monitor::read(Position visit) {
  std::array<char, 4 * kibibyte> input;
  const std::optional<size_t> count =
      receive_now(visit->socket.get(), {reinterpret_cast<std::byte*>(input.data()), input.size()});
  std::string& request = visit->request;
  if (!count || request.append(input.data(), *count).size() > max_request_size) {
    visits_.erase(visit);
  } else if (!visit->unsent && (request.find("\r\n\r\n") != std::string::npos ||
                                request.find("\n\n") != std::string::npos)) {
    visit->unsent = answer(request);
    write(visit);
  }
}

void Monitor::write(Position visit) {
  std::string& unsent = *visit->unsent;
  const Pieces rest({reinterpret_cast<const std::byte*>(unsent.data()), unsent.size()});
  unsent.erase(0, send_now(visit->socket.get(), rest).value_or(unsent.size()));
  if (unsent.empty()) {
    shutdown(visit->socket.get(), SHUT_WR);
  } else {
    visit->watch->when_writable([visit] { write(visit); });
  }
}

std::string Monitor::answer(const std::string& request) const {
  std::string method;
  std::string target;
  std::istringstream(request) >> method >> target;
  const Page page = method == "GET" || method == "HEAD"
                        ? page_at_(target.substr(0, target.find('?')))
                        : Page{405, "only GET and HEAD are served\n"};
  return text("HTTP/1.1 ", page.status, ' ', phrase_of(page.status),
              "\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nAllow: GET, HEAD"
              "\r\nConnection: close\r\nContent-Length: ",
              page.body.size(), "\r\n\r\n", method == "HEAD" ? "" : page.body);
}

}  // namespace gpud::core::server
