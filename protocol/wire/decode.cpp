#include <capnp/message.h>
#include <capnp/serialize.h>
#include <gpud.capnp.h>

#include "protocol/wire/codec.hpp"
#include "protocol/wire/command_reader.hpp"

namespace gpud::core {
namespace {

constexpr size_t max_segments = 512;
constexpr size_t max_listed_devices = 1024;
constexpr size_t max_withdrawals = 1 << 16;
constexpr size_t max_launch_items = 1 << 16;

std::string get(capnp::Text::Reader in) {
  return {in.begin(), in.end()};
}

std::string get(capnp::Data::Reader in) {
  return {in.begin(), in.end()};
}

Dims get(capnp::List<int64_t>::Reader in) {
  check_count(in.size(), max_rank + 1, "dimensions");
  Dims dims;
  for (const int64_t value : in) dims.push_back(value);
  return dims;
}

Greeting get(wire::Greeting::Reader in) {
  return {in.getProtocol(), get(in.getSoftware()), in.getFeatures()};
}

Error get(wire::Error::Reader in) {
  const auto kind = static_cast<ErrorKind>(in.getKind());
  return {kind <= ErrorKind::cancelled ? kind : ErrorKind::internal, get(in.getMessage())};
}

Withdrawal get(wire::Device::Withdrawal::Reader in) {
  return {static_cast<Op>(in.getOp()), static_cast<DType>(in.getDtype())};
}

Axes axes_in(capnp::List<int64_t>::Reader in) {
  if (in.size() != grid_axes) fail(ErrorKind::protocol, "a kernel's limits are malformed");
  return {in[0], in[1], in[2]};
}

KernelParameter get(wire::DefinedKernel::Parameter::Reader in) {
  using Kind = KernelParameter::Kind;
  const Kind of_tensor = in.getIsWritten() ? Kind::written : Kind::read;
  const bool has_dtype = !in.getIsTensor() || !in.getTakesAnyDtype();
  return {in.getIsTensor() ? of_tensor : Kind::scalar,
          has_dtype ? std::optional(static_cast<DType>(in.getDtype())) : std::nullopt,
          in.getLeastBytes(), get(in.getName())};
}

Advice get(wire::DeviceList::Advice::Reader in) {
  return {get(in.getSubject()), get(in.getCause()), get(in.getCommand())};
}

Build get(wire::Build::Reader in) {
  return {in.getSucceeded(), get(in.getFormat()), in.getRegisters(), get(in.getSource()),
          get(in.getLog()),  get(in.getCode()),   in.getContinues()};
}

UnavailableBackend get(wire::DeviceList::Unavailable::Reader in) {
  return {get(in.getBackend()), get(in.getDriver()), get(in.getReason())};
}

SessionUsage get(wire::DeviceUsage::Session::Reader in) {
  return {in.getNumber(),      get(in.getKey()), get(in.getCipher()), get(in.getPeer()),
          in.getIsConnected(), in.getMemory(),   in.getQueuedOps(),   in.getSeconds(),
          get(in.getOwner()),  get(in.getOp())};
}

BusySpan get(wire::ProfilePart::Span::Reader in) {
  return {in.getBegin(), in.getEnd()};
}

ProfiledOp get(wire::ProfilePart::Source::Reader in) {
  return {static_cast<Op>(in.getOp()), in.getCommand()};
}

ProfiledTensor get(wire::ProfilePart::Operand::Reader in) {
  return {static_cast<DType>(in.getDtype()), get(in.getShape()), in.getIsOutput()};
}

ProfiledLaunch get(wire::ProfilePart::Launch::Reader in);
DeviceUsage get(wire::DeviceUsage::Reader in);
DeviceInfo get(wire::Device::Reader in);

template <class ListReader>
auto get_all(ListReader in, size_t limit, const char* what) {
  check_count(in.size(), limit, what);
  std::vector<decltype(get(in[0]))> items;
  items.reserve(in.size());
  for (const auto item : in) items.push_back(get(item));
  return items;
}

DeviceInfo get(wire::Device::Reader in) {
  return {get(in.getId()),
          get(in.getName()),
          get(in.getVendor()),
          get(in.getDriver()),
          static_cast<DeviceKind>(in.getKind()),
          static_cast<DeviceState>(in.getState()),
          get(in.getReason()),
          in.getMemory(),
          in.getMaxAllocation(),
          {in.getDtypes()},
          in.getLacksF64Transcendentals(),
          in.getIsTuning(),
          get(in.getKernels()),
          get(in.getNote()),
          get(in.getPhysicalId()),
          in.getMaxGroupSize(),
          in.getLocalMemory(),
          in.getMaxBinding(),
          {in.getAdvertised()},
          {in.getVerified()},
          get_all(in.getWithdrawn(), max_withdrawals, "withdrawn ops")};
}

DeviceUsage get(wire::DeviceUsage::Reader in) {
  return {get(in.getId()),
          static_cast<DeviceState>(in.getState()),
          in.getMemory(),
          in.getMemoryInUse(),
          in.getLoad(),
          in.getQueuedOps(),
          in.getRestarts(),
          in.getSessionCount(),
          get_all(in.getSessions(), max_listed_sessions, "sessions"),
          std::min(in.getMemoryFree(), in.getMemory() - in.getMemoryInUse()),
          in.getUploaded(),
          in.getDownloaded()};
}

ProfiledLaunch get(wire::ProfilePart::Launch::Reader in) {
  return {get_all(in.getOps(), max_launch_items, "ops for one launch"),
          get(in.getKernel()),
          get(in.getShape()),
          get_all(in.getTensors(), max_launch_items, "tensors for one launch"),
          in.getSeconds(),
          in.getIsRecorded(),
          in.getNoted(),
          {in.getOperations(), in.getBytes(), static_cast<DType>(in.getArithmetic())},
          static_cast<Op>(in.getMainOp())};
}

ProfilePart get(wire::ProfilePart::Reader in) {
  return {in.getTicket(),
          in.getLast(),
          get_all(in.getLaunches(), max_profiled_launches, "launches"),
          {in.getOmittedLaunches(), in.getOmittedSeconds()},
          in.getClock(),
          get_all(in.getSpans(), max_busy_spans, "spans")};
}

DefinedKernel get(wire::DefinedKernel::Reader in) {
  // The choice of a group counts down from its size.
  constexpr int64_t largest_group = 1 << 16;
  return {in.getTicket(),
          {get(in.getName()), get_all(in.getParameters(), max_kernel_parameters, "parameters"),
           axes_in(in.getFixedGroup()), axes_in(in.getMaxGroup()), axes_in(in.getMaxGroups()),
           std::min(in.getMaxGroupSize(), largest_group), in.getMaxTensorBytes(),
           in.getNeedsLocalBytes(), in.getMaxLocalBytes()},
          get(in.getLog())};
}

Welcome get(wire::Welcome::Reader in) {
  const SessionLimits limits{in.getMaxFrame(), in.getMaxOps(), in.getMaxBuffers()};
  if (limits.max_frame < SessionLimits::least_frame || limits.max_ops < SessionLimits::least_ops) {
    fail(ErrorKind::protocol, "a welcome has limits that are too low");
  }
  return {get(in.getGreeting()),
          in.hasDevice() ? std::optional(get(in.getDevice())) : std::nullopt,
          get(in.getSession()),
          in.getReceived(),
          limits,
          in.getCachesWeights()};
}

std::vector<Command> commands_in(capnp::Data::Reader in) {
  return read_commands({reinterpret_cast<const std::byte*>(in.begin()), in.size()});
}

Compile get(wire::Compile::Reader in) {
  if (in.isFile()) {
    return {get(in.getDevice()),
            SourceFile{get(in.getFile().getName()), get(in.getFile().getSource())}};
  }
  if (in.isCall()) {
    const std::vector<Command> call = commands_in(in.getCall());
    if (call.size() == 1 && std::holds_alternative<Apply>(call[0]))
      return {get(in.getDevice()), std::get<Apply>(call[0])};
  }
  fail(ErrorKind::protocol, "unknown thing to compile");
}

Request get(wire::Request::Reader in) {
  switch (in.which()) {
    case wire::Request::HELLO:
      return Hello{get(in.getHello().getGreeting()), get(in.getHello().getSession()),
                   in.getHello().getReceived(), in.getHello().getCrowdingBelow()};
    case wire::Request::BATCH:
      return Batch{commands_in(in.getBatch())};
    case wire::Request::LIST_DEVICES:
      return ListDevices{};
    case wire::Request::COMPILE:
      return get(in.getCompile());
    case wire::Request::LIST_USAGE:
      return ListUsage{};
    case wire::Request::CANCEL:
      return Cancel{in.getCancel()};
    case wire::Request::CLOSE:
      return Close{};
  }
  fail(ErrorKind::protocol, "unknown request ", static_cast<int>(in.which()));
}

Reply get(wire::Reply::Reader in) {
  switch (in.which()) {
    case wire::Reply::WELCOME:
      return get(in.getWelcome());
    case wire::Reply::GOODBYE:
      return Goodbye{get(in.getGoodbye())};
    case wire::Reply::RESULT: {
      Result result{in.getResult().getTicket(), in.getResult().getLast(), std::nullopt};
      if (in.getResult().hasError()) result.error = get(in.getResult().getError());
      return result;
    }
    case wire::Reply::DEVICES:
      return DeviceList{
          get_all(in.getDevices().getDevices(), max_listed_devices, "devices"),
          get_all(in.getDevices().getUnavailable(), max_listed_devices, "backends"),
          get_all(in.getDevices().getAdvice(), 4 * max_listed_devices, "pieces of advice")};
    case wire::Reply::BUILD:
      return get(in.getBuild());
    case wire::Reply::USAGE:
      return UsageList{get_all(in.getUsage(), max_listed_devices, "devices")};
    case wire::Reply::DRAINING:
      return Draining{};
    case wire::Reply::DECLINED:
      return Declined{static_cast<DeviceKind>(in.getDeclined().getKind()),
                      in.getDeclined().getCrowding()};
    case wire::Reply::KERNEL:
      return get(in.getKernel());
    case wire::Reply::PROFILE:
      return get(in.getProfile());
  }
  fail(ErrorKind::protocol, "unknown reply ", static_cast<int>(in.which()));
}

/// Cap'n Proto before 1.5 adds the segment sizes up in a size_t, which overflows on 32-bit hosts.
void check_segment_table(ConstBytes message) {
  const auto entry = [&](uint64_t index) -> uint64_t {
    return load_unaligned<uint32_t>(message.data + 4 * index);
  };
  const uint64_t segments = message.size > 0 ? entry(0) + 1 : 1;
  uint64_t size = round_up<uint64_t>(4 + 4 * segments, sizeof(capnp::word));
  if (segments <= max_segments && size <= message.size) {
    for (uint64_t i = 1; i <= segments; ++i) size += entry(i) * sizeof(capnp::word);
    if (size == message.size) return;
  }
  fail(ErrorKind::protocol, "a message's segment table does not match its size");
}

template <class Root>
auto decode_as(const Frame& frame) {
  const ConstBytes message = frame.message();
  check_segment_table(message);
  const size_t words = message.size / sizeof(capnp::word);
  capnp::ReaderOptions options;
  options.traversalLimitInWords = 8 * words;  // shared pointers cannot make a small message large
  try {
    capnp::FlatArrayMessageReader reader(
        {reinterpret_cast<const capnp::word*>(message.data), words}, options);
    return get(reader.getRoot<Root>());
  } catch (const kj::Exception& exception) {
    fail(ErrorKind::protocol, "malformed message: ", exception.getDescription().cStr());
  }
}

void check_payload_is_used_up(const Request& request, uint64_t payload_size) {
  uint64_t written = 0;
  if (const auto* batch = std::get_if<Batch>(&request)) {
    for (const Command& command : batch->commands)
      written += std::min(payload_size_of(command), payload_size + 1);  // so the sum cannot wrap
  }
  if (written != payload_size) {
    fail(ErrorKind::protocol, "a frame's writes do not add up to its payload of ", payload_size,
         " bytes");
  }
}

template <class... Unnumbered, class Message>
void require_numbered_unless(const Message& message, const Frame& frame) {
  if ((std::holds_alternative<Unnumbered>(message) || ...) == frame.header().is_numbered()) {
    fail(ErrorKind::protocol, "a message is ", frame.header().is_numbered() ? "" : "un",
         "numbered, and must not be");
  }
}

}  // namespace

void check_numbering(const Request& request, const Frame& frame) {
  require_numbered_unless<Hello, Cancel, Close>(request, frame);
}

void check_numbering(const Reply& reply, const Frame& frame) {
  require_numbered_unless<Welcome, Goodbye, Draining, Declined>(reply, frame);
}

Request decode_request(const Frame& frame) {
  Request request = decode_as<wire::Request>(frame);
  check_payload_is_used_up(request, frame.header().payload_size);
  return request;
}

Reply decode_reply(const Frame& frame) {
  return decode_as<wire::Reply>(frame);
}

}  // namespace gpud::core
