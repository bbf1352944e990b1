#include <capnp/message.h>
#include <capnp/serialize.h>
#include <gpud.capnp.h>
#include <kj/io.h>

#include "base/overloaded.hpp"
#include "protocol/wire/codec.hpp"

namespace gpud::core {
namespace {

template <class Ours, class Theirs>
constexpr bool same_number(Ours ours, Theirs theirs) {
  return static_cast<uint16_t>(ours) == static_cast<uint16_t>(theirs);
}
static_assert(same_number(DType::boolean, wire::DType::BOOL));
static_assert(same_number(ErrorKind::cancelled, wire::Error::Kind::CANCELLED));
static_assert(same_number(Counter::recordings, wire::Counter::RECORDINGS));
static_assert(same_number(ViewChange::Kind::squeeze, wire::ViewKind::SQUEEZE));
static_assert(same_number(DeviceKind::software, wire::Device::Kind::SOFTWARE));
static_assert(same_number(DeviceState::failed, wire::Device::State::FAILED));

unsigned list_size(size_t size) {
  return static_cast<unsigned>(size);
}

void put(capnp::List<int64_t>::Builder out, const Dims& dims) {
  for (unsigned i = 0; i < dims.size(); ++i) out.set(i, dims[i]);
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
  out.setIsTuning(device.is_tuning);
  out.setKernels(device.kernels);
  out.setNote(device.note);
  out.setPhysicalId(device.physical_id);
  out.setMaxGroupSize(device.max_group_size);
  out.setLocalMemory(device.local_memory);
  out.setMaxBinding(device.max_binding);
  out.setAdvertised(device.advertised.bits);
  out.setVerified(device.verified.bits);
  auto withdrawn = out.initWithdrawn(list_size(device.withdrawn.size()));
  for (unsigned i = 0; i < withdrawn.size(); ++i) {
    withdrawn[i].setOp(static_cast<uint16_t>(device.withdrawn[i].op));
    withdrawn[i].setDtype(static_cast<wire::DType>(device.withdrawn[i].dtype));
  }
}

void put(wire::DeviceList::Advice::Builder out, const Advice& advice) {
  out.setSubject(advice.subject);
  out.setCause(advice.cause);
  out.setCommand(advice.command);
}

capnp::Data::Reader as_data(const std::string& bytes) {
  return {reinterpret_cast<const kj::byte*>(bytes.data()), bytes.size()};
}

capnp::Data::Reader as_data(ConstBytes bytes) {
  return {reinterpret_cast<const kj::byte*>(bytes.data), bytes.size};
}

void put(wire::Build::Builder out, const Build& build) {
  out.setSucceeded(build.succeeded);
  out.setFormat(build.format);
  out.setRegisters(build.registers);
  out.setSource(as_data(build.source));
  out.setLog(as_data(build.log));
  out.setCode(as_data(build.code));
  out.setContinues(build.continues);
}

void put(wire::DeviceList::Unavailable::Builder out, const UnavailableBackend& entry) {
  out.setBackend(entry.backend);
  out.setDriver(entry.driver);
  out.setReason(entry.reason);
}

void put(wire::Hello::Builder out, const Hello& hello) {
  put(out.initGreeting(), hello.greeting);
  out.setSession(hello.session);
  out.setReceived(hello.received);
  out.setCrowdingBelow(hello.crowding_below);
}

void put(wire::Declined::Builder out, const Declined& declined) {
  out.setKind(static_cast<wire::Device::Kind>(declined.kind));
  out.setCrowding(declined.crowding);
}

void put(wire::Welcome::Builder out, const Welcome& welcome) {
  put(out.initGreeting(), welcome.greeting);
  if (welcome.device) put(out.initDevice(), *welcome.device);
  out.setSession(welcome.session);
  out.setReceived(welcome.received);
  out.setMaxFrame(welcome.limits.max_frame);
  out.setMaxOps(welcome.limits.max_ops);
  out.setMaxBuffers(welcome.limits.max_buffers);
  out.setCachesWeights(welcome.caches_weights);
}

void put(wire::DeviceUsage::Session::Builder out, const SessionUsage& session) {
  out.setNumber(session.number);
  out.setKey(session.key);
  out.setCipher(session.cipher);
  out.setPeer(session.peer);
  out.setIsConnected(session.is_connected);
  out.setMemory(session.memory);
  out.setQueuedOps(session.queued_ops);
  out.setSeconds(session.seconds);
  out.setOwner(session.owner);
  out.setOp(session.op);
}

void put(wire::ProfilePart::Span::Builder out, const BusySpan& span) {
  out.setBegin(span.begin);
  out.setEnd(span.end);
}

void put(wire::ProfilePart::Source::Builder out, const ProfiledOp& source) {
  out.setOp(static_cast<uint16_t>(source.op));
  out.setCommand(source.command);
}

void put(wire::ProfilePart::Operand::Builder out, const ProfiledTensor& tensor) {
  out.setDtype(static_cast<wire::DType>(tensor.dtype));
  put(out.initShape(list_size(tensor.shape.size())), tensor.shape);
  out.setIsOutput(tensor.is_output);
}

void put(wire::ProfilePart::Launch::Builder out, const ProfiledLaunch& launch);
void put(wire::DeviceUsage::Builder out, const DeviceUsage& device);

template <class ListBuilder, class Item>
void put_all(ListBuilder out, const std::vector<Item>& items) {
  for (unsigned i = 0; i < items.size(); ++i) put(out[i], items[i]);
}

void put(wire::ProfilePart::Launch::Builder out, const ProfiledLaunch& launch) {
  put_all(out.initOps(list_size(launch.ops.size())), launch.ops);
  out.setKernel(launch.kernel);
  put(out.initShape(list_size(launch.shape.size())), launch.shape);
  put_all(out.initTensors(list_size(launch.tensors.size())), launch.tensors);
  out.setSeconds(launch.seconds);
  out.setIsRecorded(launch.is_recorded);
  out.setMainOp(static_cast<uint16_t>(launch.main_op));
  out.setNoted(launch.noted);
  out.setOperations(launch.demand.operations);
  out.setBytes(launch.demand.bytes);
  out.setArithmetic(static_cast<wire::DType>(launch.demand.arithmetic));
}

void put(wire::ProfilePart::Builder out, const ProfilePart& part) {
  out.setTicket(part.ticket);
  out.setLast(part.last);
  put_all(out.initLaunches(list_size(part.launches.size())), part.launches);
  out.setOmittedLaunches(part.omitted.count);
  out.setOmittedSeconds(part.omitted.seconds);
  out.setClock(part.clock);
  put_all(out.initSpans(list_size(part.spans.size())), part.spans);
}

void put(wire::DeviceUsage::Builder out, const DeviceUsage& device) {
  out.setId(device.id);
  out.setState(static_cast<wire::Device::State>(device.state));
  out.setMemory(device.memory);
  out.setMemoryInUse(device.memory_in_use);
  out.setMemoryFree(device.memory_free);
  out.setUploaded(device.uploaded);
  out.setDownloaded(device.downloaded);
  out.setLoad(device.load);
  out.setQueuedOps(device.queued_ops);
  out.setRestarts(device.restarts);
  out.setSessionCount(device.session_count);
  put_all(out.initSessions(list_size(device.sessions.size())), device.sessions);
}

CommandWriter written(const std::vector<Command>& commands) {
  CommandWriter writer;
  for (const Command& command : commands) writer.add(command);
  return writer;
}

void put(wire::Compile::Builder out, const Compile& compile) {
  out.setDevice(compile.device);
  std::visit(
      Overloaded{[&](const SourceFile& file) {
                   auto group = out.initFile();
                   group.setName(file.name);
                   group.setSource(as_data(file.source));
                 },
                 [&](const Apply& apply) { out.setCall(as_data(written({apply}).bytes())); }},
      compile.subject);
}

void put(wire::Request::Builder out, const Request& request) {
  std::visit(Overloaded{[&](const Hello& hello) { put(out.initHello(), hello); },
                        [&](const Batch& batch) {
                          out.setBatch(as_data(written(batch.commands).bytes()));
                        },
                        [&](const ListDevices&) { out.setListDevices(); },
                        [&](const Compile& compile) { put(out.initCompile(), compile); },
                        [&](const ListUsage&) { out.setListUsage(); },
                        [&](const Cancel& cancel) { out.setCancel(cancel.through); },
                        [&](const Close&) { out.setClose(); }},
             request);
}

void put(wire::DefinedKernel::Builder out, const DefinedKernel& kernel) {
  const KernelSignature& signature = kernel.signature;
  out.setTicket(kernel.ticket);
  out.setName(signature.name);
  out.setLog(kernel.log);
  auto parameters = out.initParameters(list_size(signature.parameters.size()));
  for (unsigned i = 0; i < parameters.size(); ++i) {
    const KernelParameter& parameter = signature.parameters[i];
    parameters[i].setName(parameter.name);
    parameters[i].setIsTensor(parameter.is_tensor());
    parameters[i].setIsWritten(parameter.is_written());
    parameters[i].setDtype(static_cast<wire::DType>(parameter.dtype.value_or(DType{})));
    parameters[i].setTakesAnyDtype(!parameter.dtype);
    parameters[i].setLeastBytes(parameter.least_bytes);
  }
  put(out.initFixedGroup(grid_axes), Dims::from(signature.fixed_group.data(), grid_axes));
  put(out.initMaxGroup(grid_axes), Dims::from(signature.max_group.data(), grid_axes));
  put(out.initMaxGroups(grid_axes), Dims::from(signature.max_groups.data(), grid_axes));
  out.setMaxGroupSize(signature.max_group_size);
  out.setMaxTensorBytes(signature.max_tensor_bytes);
  out.setNeedsLocalBytes(signature.needs_local_bytes);
  out.setMaxLocalBytes(signature.max_local_bytes);
}

void put(wire::Reply::Builder out, const Reply& reply) {
  std::visit(Overloaded{[&](const Welcome& welcome) { put(out.initWelcome(), welcome); },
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
                          put_all(body.initAdvice(list_size(list.advice.size())), list.advice);
                        },
                        [&](const Build& build) { put(out.initBuild(), build); },
                        [&](const UsageList& list) {
                          put_all(out.initUsage(list_size(list.devices.size())), list.devices);
                        },
                        [&](const Draining&) { out.setDraining(); },
                        [&](const Declined& declined) { put(out.initDeclined(), declined); },
                        [&](const ProfilePart& part) { put(out.initProfile(), part); },
                        [&](const DefinedKernel& kernel) { put(out.initKernel(), kernel); }},
             reply);
}

/// The builder clears its first segment, so most messages gain from a small one.
constexpr unsigned usual_message_words = 32;

Frame frame_of(capnp::MessageBuilder& builder, size_t payload_size) {
  const size_t size = capnp::computeSerializedSizeInWords(builder) * sizeof(capnp::word);
  Frame frame(size, payload_size);
  kj::ArrayOutputStream stream({reinterpret_cast<kj::byte*>(frame.body().data), size});
  capnp::writeMessage(stream, builder);
  return frame;
}

}  // namespace

Frame encode(const Request& request, size_t payload_size) {
  capnp::MallocMessageBuilder builder(usual_message_words);
  put(builder.initRoot<wire::Request>(), request);
  return frame_of(builder, payload_size);
}

// Built in the frame itself, since a large batch would otherwise fault in new pages for a copy.
Frame encode_batch(const CommandWriter& commands, size_t payload_size) {
  constexpr size_t word = sizeof(capnp::word);
  const size_t words = 1 + capnp::sizeInWords<wire::Request>() + commands.bytes().size / word;
  Frame frame((1 + words) * word, payload_size);
  std::byte* const table = frame.body().data;
  std::fill_n(table, (1 + words) * word, std::byte{});
  store_unaligned(table + sizeof(uint32_t), static_cast<uint32_t>(words));  // of the one segment
  capnp::FlatMessageBuilder builder({reinterpret_cast<capnp::word*>(table + word), words});
  builder.initRoot<wire::Request>().setBatch(as_data(commands.bytes()));
  return frame;
}

Frame encode(const Reply& reply, size_t payload_size) {
  capnp::MallocMessageBuilder builder(usual_message_words);
  put(builder.initRoot<wire::Reply>(), reply);
  return frame_of(builder, payload_size);
}

}  // namespace gpud::core
