// Usage: gpud_bench_wire DEVICE PART...
// Times the wire for wire.py, and prints a line of JSON for each kind of work. The parts are
// latency, bulk, links, keys, memory and idle.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <list>
#include <map>
#include <random>

#include "bare.hpp"
#include "direct/direct.hpp"
#include "process_meters.hpp"
#include "relay.hpp"
#include "support/daemon.hpp"

namespace gpud::test {
namespace {

using namespace std::chrono_literals;
using Contenders = std::map<std::string, std::function<void()>>;

constexpr int chain_length = 1000;
constexpr int64_t bulk_size = int64_t{256} << 20;

void require(bool is_right) {
  if (!is_right) throw std::runtime_error("a result was wrong");
}

void print(const std::string& work, const std::map<std::string, double>& figures) {
  std::cout << R"({"work": ")" << work << '"';
  for (const auto& [name, value] : figures) std::cout << ", \"" << name << "\": " << value;
  std::cout << "}\n" << std::flush;
}

/// They take turns of `repeats` calls, after one to warm up. Prints each one's median, in seconds.
void race(const std::string& work, int rounds, int repeats, const Contenders& contenders) {
  std::map<std::string, std::vector<double>> times;
  for (int round = 0; round <= rounds; ++round) {
    for (const auto& [name, call] : contenders) {
      for (int i = 0; i < repeats; ++i) {
        const auto start = std::chrono::steady_clock::now();
        call();
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        if (round > 0) times[name].push_back(taken.count());
      }
    }
  }
  std::map<std::string, double> medians;
  for (auto& [name, all] : times) {
    std::ranges::sort(all);
    medians[name] = all[all.size() / 2];
  }
  print(work, medians);
}

void small_job(const Session& session) {
  static const std::vector<float> ones(16, 1);
  static const std::vector<float> twos(16, 2);
  require((session.upload({16}, ones) + session.upload({16}, twos)).to_vector<float>().back() == 3);
}

Tensor add_repeatedly(Tensor x, const Tensor& one, int times) {
  for (int i = 0; i < times; ++i) x = x + one;
  return x;
}

std::unique_ptr<Direct> open_direct(const DeviceInfo& device) {
  if (device.kind == "cpu") return nullptr;
  const auto path =
      test::prefix() / "lib/direct" / (device.id.substr(0, device.id.find(':')) + ".so");
  void* module = dlopen(path.c_str(), RTLD_NOW);
  if (module == nullptr) throw std::runtime_error(dlerror());
  const auto open =
      reinterpret_cast<decltype(&gpud_open_direct)>(dlsym(module, "gpud_open_direct"));
  return std::unique_ptr<Direct>(open(device.name.c_str()));
}

void time_latency(const Session& session) {
  const BareServer server;
  const BareClient bare(server.port());
  const std::unique_ptr<Direct> direct = open_direct(session.device());
  float direct_total = 0;
  const auto beside_baselines = [&](const std::string& work, int rounds, int repeats, int launches,
                                    std::function<void()> ours) {
    Contenders all{{"gpud", std::move(ours)}, {"bare", [&] { bare.round_trip(); }}};
    if (direct) {
      all["direct"] = [&] {
        direct_total += static_cast<float>(launches);
        require(direct->add_and_read(launches).back() == direct_total);
      };
    }
    race(work, rounds, repeats, all);
  };
  beside_baselines("small job", 9, 300, 1, [&] { small_job(session); });

  session.set_fusion(!direct);
  const Tensor one = session.upload({16}, std::vector<float>(16, 1));
  const auto check = [](const Tensor& sum) {
    require(sum.to_vector<float>().back() == chain_length + 1);
  };
  beside_baselines("one by one", 45, 4, chain_length,
                   [&] { check(add_repeatedly(one, one, chain_length)); });

  const Tensor sum = session.upload({16}, std::vector<float>(16));
  const Program chain(session, {}, [&](const auto&) {
    apply_into(sum, "add", {add_repeatedly(sum, one, chain_length - 1), one});
  });
  float total = 0;
  beside_baselines("replayed", 45, 4, chain_length, [&] {
    chain.replay({});
    total += chain_length;
    require(sum.to_vector<float>().back() == total);
  });
}

std::vector<uint8_t> noise(size_t size) {
  std::vector<uint8_t> bytes(size);
  std::ranges::generate(bytes, std::independent_bits_engine<std::minstd_rand, 8, unsigned>());
  return bytes;
}

void time_bulk(const Session& session, const BareClient& bare, const std::string& link,
               int rounds) {
  const std::vector<uint8_t> sent = noise(bulk_size);
  std::vector<uint8_t> received(sent.size());
  std::vector<uint8_t> echoed(sent.size());
  const Tensor tensor = session.zeros(DType::u8, {bulk_size});
  const auto upload = [&] {
    tensor.write(sent.data(), sent.size());
    session.sync();
  };
  race("up" + link, rounds, 1, {{"gpud", upload}, {"bare", [&] { bare.upload(sent); }}});
  race("down" + link, rounds, 1,
       {{"gpud", [&] { tensor.read(received.data(), received.size()); }},
        {"bare", [&] { bare.download(echoed); }}});
  require(received == sent && echoed == sent);
}

void time_link(const test::Daemon& daemon, const std::string& device,
               std::chrono::milliseconds round_trip) {
  const BareServer server;
  const Relay to_bare(server.port(), round_trip);
  const Relay to_daemon(daemon.port(), round_trip);
  const BareClient bare(to_bare.port());
  const Session session = connect("127.0.0.1:" + std::to_string(to_daemon.port()), device);
  const std::string link = round_trip > 0ms ? ", far" : ", shaped";
  if (round_trip > 0ms) {
    race("small job" + link, 9, 1,
         {{"gpud", [&] { small_job(session); }}, {"bare", [&] { bare.round_trip(); }}});
  }
  time_bulk(session, bare, link, 1);
}

void time_keys(const test::Daemon& daemon, const std::string& device) {
  const std::string key = daemon.add_key("bench");
  const auto connect_through = [&](const Relay& relay) {
    return connect(with_key(key, "127.0.0.1:" + std::to_string(relay.port())), device);
  };
  {
    const BareServer server;
    const Relay to_bare(server.port(), 0ms);
    const Relay to_daemon(daemon.port(), 0ms);
    time_bulk(connect_through(to_daemon), BareClient(to_bare.port()), ", tls", 1);
  }

  const BareServer server;
  const Relay to_bare(server.port(), 30ms);
  const BareClient bare(to_bare.port());
  const Relay to_daemon(daemon.port(), 30ms);
  const Session session = connect_through(to_daemon);
  const std::vector<uint8_t> bytes = noise(1000 * 4096);
  std::vector<CachedWrite> weights;
  for (size_t at = 0; at < bytes.size(); at += 4096)
    weights.push_back({session.zeros(DType::u8, {4096}), &bytes[at], 4096});
  write_cached(weights);
  std::list<Relay> relays;
  race("connecting", 5, 1,
       {{"gpud", [&] { connect_through(relays.emplace_back(daemon.port(), 30ms)); }},
        {"bare", [&] { bare.round_trip(); }}});
  race("cached weights", 5, 1,
       {{"gpud", [&] { require(write_cached(weights) == 1000); }},
        {"bare", [&] { bare.round_trip(); }}});
}

void measure_memory(const test::Daemon& daemon, const Session& session) {
  std::vector<uint8_t> sent;
  if (growth_during({getpid()}, [&] { sent = noise(bulk_size); })[0] < 0.9 * bulk_size) {
    throw std::runtime_error("this system does not show a process's memory growing");
  }
  std::vector<Tensor> tensors;
  const std::vector<double> growth =
      growth_during({daemon.worker(session.device().id), daemon.pid(), getpid()}, [&] {
        while (tensors.size() < 16) tensors.push_back(session.upload({bulk_size}, sent));
        session.sync();
      });
  require(tensors.back().to_vector<uint8_t>() == sent);
  print("memory", {{"daemon", growth[0] + growth[1]}, {"client", growth[2]}});
}

void measure_idling(const test::Daemon& daemon, const std::string& device) {
  constexpr double seconds = 10;  // some kernels count in ticks of 10 ms
  std::vector<Session> clients;
  while (clients.size() < 8) small_job(clients.emplace_back(daemon.connect(device)));
  const auto used = [&] {
    return processor_seconds(daemon.pid()) + processor_seconds(daemon.worker(device));
  };
  std::this_thread::sleep_for(500ms);  // OpenBLAS's threads spin for a while after they start
  const double before = used();
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  print("idle", {{"gpud", (used() - before) / seconds}});
}

void run(const std::string& device, const std::vector<std::string>& parts) {
  const test::Daemon daemon(
      {"--tuning-time=0", "--backends=" + device.substr(0, device.find(':'))});
  const Contenders all{{"latency", [&] { time_latency(daemon.connect(device)); }},
                       {"bulk",
                        [&] {
                          const BareServer server;
                          time_bulk(daemon.connect(device), BareClient(server.port()), "", 7);
                        }},
                       {"links",
                        [&] {
                          for (const auto round_trip : {0ms, 30ms})
                            time_link(daemon, device, round_trip);
                        }},
                       {"keys", [&] { time_keys(daemon, device); }},
                       {"memory", [&] { measure_memory(daemon, daemon.connect(device)); }},
                       {"idle", [&] { measure_idling(daemon, device); }}};
  for (const std::string& part : parts) all.at(part)();
}

}  // namespace
}  // namespace gpud::test

int main(int argc, char** argv) {
  try {
    if (argc < 3) throw std::runtime_error("give a device and the parts to run");
    gpud::test::run(argv[1], {argv + 2, argv + argc});
  } catch (const std::exception& exception) {
    std::cerr << "gpud_bench_wire: " << exception.what() << '\n';
    return 1;
  }
}
