#include "protocol/address.hpp"

#include <algorithm>
#include <optional>

#include "protocol/error.hpp"

namespace gpud::core {
namespace {

constexpr auto nowhere = std::string_view::npos;

std::optional<uint16_t> parse_port(std::string_view digits) {
  if (digits.empty() || digits.size() > 5 || digits.find_first_not_of("0123456789") != nowhere) {
    return std::nullopt;
  }
  const int port = std::stoi(std::string(digits));
  if (port > UINT16_MAX) return std::nullopt;
  return static_cast<uint16_t>(port);
}

}  // namespace

std::string Address::to_string() const {
  return host.find(':') == std::string::npos ? text(host, ':', port) : text('[', host, "]:", port);
}

Address parse_address(std::string_view address) {
  constexpr std::string_view scheme = "gpud://";
  std::string_view host = address;
  if (host.substr(0, scheme.size()) == scheme) host.remove_prefix(scheme.size());
  std::optional<Key> key;
  if (const size_t at = host.rfind('@'); at != nowhere) {
    key.emplace(host.substr(0, at));
    address = host = host.substr(at + 1);
  }

  std::optional<uint16_t> port = default_port;
  const size_t colon = host.rfind(':');
  if (colon != nowhere && (host.find(':') == colon || host[colon - 1] == ']')) {
    port = parse_port(host.substr(colon + 1));
    host = host.substr(0, colon);
  }
  if (host.size() >= 2 && host.front() == '[' && host.back() == ']') {
    host = host.substr(1, host.size() - 2);
  }
  const bool is_key =
      host != without_keys(host) && host.find_first_not_of("0123456789abcdef") == nowhere;
  if (!port || host.empty() || is_key || host.find_first_of("[]/ ") != nowhere) {
    fail(ErrorKind::invalid, "'", without_keys(address),
         "' is not an address; use HOST, HOST:PORT, [V6]:PORT or gpud://KEY@HOST:PORT");
  }
  return {std::string(host), *port, key};
}

}  // namespace gpud::core
