#include "protocol/codec.hpp"

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <gpud.capnp.h>
#include <kj/io.h>

#include "protocol/overloaded.hpp"

namespace gpud::core {
namespace {

template <class Ours, class Theirs>
constexpr bool same_number(Ours ours, Theirs theirs) {
  return static_cast<uint16_t>(ours) == static_cast<uint16_t>(theirs);
}
static_assert(same_number(DType::boolean, wire::DType::BOOL));
static_assert(same_number(ErrorKind::internal, wire::Error::Kind::INTERNAL));
static_assert(same_number(AttributeKey::keepdims, wire::Attribute::Key::KEEPDIMS));
static_assert(same_number(DeviceKind::software, wire::Device::Kind::SOFTWARE));
static_assert(same_number(DeviceState::failed, wire::Device::State::FAILED));

constexpr size_t max_segments = 512;
constexpr size_t max_listed_devices = 1024;

// Writing

unsigned list_size(size_t size) {
  return static_cast<unsigned>(size);
}

void put(capnp::List<int64_t>::Builder out, const Dims& dims) {
  for (unsigned i = 0; i < dims.size(); ++i) out.set(i, dims[i]);
}

void put(wire::Tensor::Builder out, const TensorRef& tensor) {
  out.setBuffer(tensor.buffer);
  out.setDtype(static_cast<wire::DType>(tensor.view.dtype));
  out.setOffset(tensor.view.offset);
  put(out.initShape(list_size(tensor.view.shape.size())), tensor.view.shape);
  put(out.initStrides(list_size(tensor.view.strides.size())), tensor.view.strides);
}

void put(wire::Attribute::Builder out, const Attribute& attribute) {
  out.setKey(static_cast<wire::Attribute::Key>(attribute.key));
  put(out.initValues(list_size(attribute.values.size())), attribute.values);
}

void put(wire::Greeting::Builder out, const Greeting& greeting) {
  out.setProtocol(greeting.protocol);
  out.setSoftware(greeting.software);
  out.setFeatures(greeting.features);
}

void put(wire::Error::Builder out, const Error& error) {
  out.setKind(static_cast<wire::Error::Kind>(error.kind()));
  out.setMessage(error.what());
}

void put(wire::Device::Builder out, const DeviceInfo& device) {
  out.setId(device.id);
  out.setName(device.name);
  out.setVendor(device.vendor);
  out.setDriver(device.driver);
  out.setKind(static_cast<wire::Device::Kind>(device.kind));
  out.setState(static_cast<wire::Device::State>(device.state));
  out.setReason(device.reason);
  out.setMemory(device.memory);
  out.setMaxAllocation(device.max_allocation);
  out.setDtypes(device.dtypes.bits);
  out.setLacksF64Transcendentals(device.lacks_f64_transcendentals);
}

void put(wire::DeviceList::Unavailable::Builder out, const UnavailableBackend& entry) {
  out.setBackend(entry.backend);
  out.setDriver(entry.driver);
  out.setReason(entry.reason);
}

void put(wire::Command::Builder out, const Command& command);

template <class ListBuilder, class Item>
void put_all(ListBuilder out, const std::vector<Item>& items) {
  for (unsigned i = 0; i < items.size(); ++i) put(out[i], items[i]);
}

void put(wire::Command::Builder out, const Command& command) {
  std::visit(
      Overloaded{[&](const Allocate& allocate) {
                   auto group = out.initAllocate();
                   group.setBuffer(allocate.buffer);
                   group.setSize(allocate.size);
                 },
                 [&](const Release& release) { out.initRelease().setBuffer(release.buffer); },
                 [&](const Write& write) {
                   auto group = out.initWrite();
                   group.setBuffer(write.buffer);
                   group.setOffset(write.offset);
                   group.setSize(write.size);
                 },
                 [&](const Apply& apply) {
                   auto group = out.initApply();
                   group.setOp(static_cast<uint16_t>(apply.op));
                   put_all(group.initInputs(list_size(apply.inputs.size())), apply.inputs);
                   put(group.initOutput(), apply.output);
                   const auto& items = apply.attributes.items;
                   put_all(group.initAttributes(list_size(items.size())), items);
                 },
                 [&](const Read& read) {
                   auto group = out.initRead();
                   group.setTicket(read.ticket);
                   group.setBuffer(read.buffer);
                   group.setOffset(read.offset);
                   group.setSize(read.size);
                 },
                 [&](const Sync& sync) { out.initSync().setTicket(sync.ticket); }},
      command);
}

void put(wire::Request::Builder out, const Request& request) {
  std::visit(Overloaded{[&](const Greeting& greeting) { put(out.initHello(), greeting); },
                        [&](const Batch& batch) {
                          put_all(out.initBatch(list_size(batch.commands.size())), batch.commands);
                        },
                        [&](const ListDevices&) { out.setListDevices(); }},
             request);
}

void put(wire::Reply::Builder out, const Reply& reply) {
  std::visit(Overloaded{[&](const Welcome& welcome) {
                          auto body = out.initWelcome();
                          put(body.initGreeting(), welcome.greeting);
                          if (welcome.device) put(body.initDevice(), *welcome.device);
                        },
                        [&](const Goodbye& goodbye) { put(out.initGoodbye(), goodbye.error); },
                        [&](const Result& result) {
                          auto body = out.initResult();
                          body.setTicket(result.ticket);
                          body.setLast(result.last);
                          if (result.error) put(body.initError(), *result.error);
                        },
                        [&](const DeviceList& list) {
                          auto body = out.initDevices();
                          put_all(body.initDevices(list_size(list.devices.size())), list.devices);
                          put_all(body.initUnavailable(list_size(list.unavailable.size())),
                                  list.unavailable);
                        }},
             reply);
}

template <class Root, class Message>
Frame encode_as(const Message& message, size_t payload_size) {
  capnp::MallocMessageBuilder builder;
  put(builder.initRoot<Root>(), message);
  const size_t size = capnp::computeSerializedSizeInWords(builder) * sizeof(capnp::word);
  Frame frame(size, payload_size);
  kj::ArrayOutputStream stream({reinterpret_cast<kj::byte*>(frame.body().data), size});
  capnp::writeMessage(stream, builder);
  return frame;
}

// Reading

void check_count(size_t count, size_t limit, const char* what) {
  if (count > limit) {
    fail(ErrorKind::protocol, "a message holds ", count, " ", what, "; the limit is ", limit);
  }
}

std::string get(capnp::Text::Reader in) {
  return {in.begin(), in.end()};
}

Dims get(capnp::List<int64_t>::Reader in) {
  check_count(in.size(), max_rank, "dimensions");
  Dims dims;
  for (const int64_t value : in) dims.push_back(value);
  return dims;
}

TensorRef get(wire::Tensor::Reader in) {
  return {in.getBuffer(),
          {static_cast<DType>(in.getDtype()), in.getOffset(), get(in.getShape()),
           get(in.getStrides())}};
}

Attribute get(wire::Attribute::Reader in) {
  return {static_cast<AttributeKey>(in.getKey()), get(in.getValues())};
}

Greeting get(wire::Greeting::Reader in) {
  return {in.getProtocol(), get(in.getSoftware()), in.getFeatures()};
}

Error get(wire::Error::Reader in) {
  return {std::min(static_cast<ErrorKind>(in.getKind()), ErrorKind::internal),
          get(in.getMessage())};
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
          in.getLacksF64Transcendentals()};
}

UnavailableBackend get(wire::DeviceList::Unavailable::Reader in) {
  return {get(in.getBackend()), get(in.getDriver()), get(in.getReason())};
}

Command get(wire::Command::Reader in);

template <class ListReader>
auto get_all(ListReader in, size_t limit, const char* what) {
  check_count(in.size(), limit, what);
  std::vector<decltype(get(in[0]))> items;
  items.reserve(in.size());
  for (const auto item : in) items.push_back(get(item));
  return items;
}

Command get(wire::Command::Reader in) {
  switch (in.which()) {
    case wire::Command::ALLOCATE:
      return Allocate{in.getAllocate().getBuffer(), in.getAllocate().getSize()};
    case wire::Command::RELEASE:
      return Release{in.getRelease().getBuffer()};
    case wire::Command::WRITE: {
      const auto write = in.getWrite();
      return Write{write.getBuffer(), write.getOffset(), write.getSize()};
    }
    case wire::Command::APPLY: {
      const auto apply = in.getApply();
      return Apply{static_cast<Op>(apply.getOp()),
                   get_all(apply.getInputs(), max_op_inputs, "inputs for one op"),
                   get(apply.getOutput()),
                   {get_all(apply.getAttributes(), max_op_attributes, "attributes for one op")}};
    }
    case wire::Command::READ: {
      const auto read = in.getRead();
      return Read{read.getTicket(), read.getBuffer(), read.getOffset(), read.getSize()};
    }
    case wire::Command::SYNC:
      return Sync{in.getSync().getTicket()};
  }
  fail(ErrorKind::protocol, "unknown command ", static_cast<int>(in.which()));
}

Request get(wire::Request::Reader in) {
  switch (in.which()) {
    case wire::Request::HELLO:
      return get(in.getHello());
    case wire::Request::BATCH:
      return Batch{get_all(in.getBatch(), max_batch_commands, "commands")};
    case wire::Request::LIST_DEVICES:
      return ListDevices{};
  }
  fail(ErrorKind::protocol, "unknown request ", static_cast<int>(in.which()));
}

Reply get(wire::Reply::Reader in) {
  switch (in.which()) {
    case wire::Reply::WELCOME: {
      Welcome welcome{get(in.getWelcome().getGreeting()), std::nullopt};
      if (in.getWelcome().hasDevice()) welcome.device = get(in.getWelcome().getDevice());
      return welcome;
    }
    case wire::Reply::GOODBYE:
      return Goodbye{get(in.getGoodbye())};
    case wire::Reply::RESULT: {
      Result result{in.getResult().getTicket(), in.getResult().getLast(), std::nullopt};
      if (in.getResult().hasError()) result.error = get(in.getResult().getError());
      return result;
    }
    case wire::Reply::DEVICES:
      return DeviceList{get_all(in.getDevices().getDevices(), max_listed_devices, "devices"),
                        get_all(in.getDevices().getUnavailable(), max_listed_devices, "backends")};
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
    for (const Command& command : batch->commands) {
      const auto* write = std::get_if<Write>(&command);
      if (write) written += std::min(write->size, payload_size + 1);  // so the sum cannot wrap
    }
  }
  if (written != payload_size) {
    fail(ErrorKind::protocol, "a frame's writes do not add up to its payload of ", payload_size,
         " bytes");
  }
}

}  // namespace

Frame encode(const Request& request, size_t payload_size) {
  return encode_as<wire::Request>(request, payload_size);
}

Frame encode(const Reply& reply, size_t payload_size) {
  return encode_as<wire::Reply>(reply, payload_size);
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
