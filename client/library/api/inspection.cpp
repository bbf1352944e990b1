// Verifying, measuring and compiling.

#include "client/library/api/boundary.hpp"
#include "client/library/session/measuring.hpp"

using namespace gpud::core;
using namespace gpud::core::client;

struct gpud_build_list {
  explicit gpud_build_list(std::vector<Build> from) : builds(std::move(from)) {
    for (const Build& build : builds) {
      entries.push_back({build.succeeded ? 1 : 0, build.registers, build.source.c_str(),
                         build.log.c_str(), build.format.c_str(), build.code.c_str(),
                         build.code.size()});
    }
  }

  std::vector<Build> builds;
  std::vector<gpud_build> entries;
};

gpud_status gpud_verify(gpud_session* session, const char* op, gpud_dtype dtype) {
  return guard([&] {
    const std::shared_ptr<Session>& target = unwrap(session);
    Ticket(target, target->begin_verify(op_named(op), dtype_from_number(dtype))).wait();
  });
}

gpud_status gpud_measure(const gpud_call* call, double seconds, int with_transfers,
                         gpud_measurement** measurement) {
  return create(measurement,
                [&] { return measure(call_from(call), seconds, with_transfers != 0); });
}

gpud_status gpud_measure_with_weights(const gpud_call* call, double seconds, size_t weights,
                                      gpud_measurement** measurement) {
  return create(measurement, [&] { return measure(call_from(call), seconds, true, weights); });
}

void gpud_measurement_free(gpud_measurement* measurement) {
  delete measurement;
}

gpud_status gpud_compile(gpud_server* server, const char* device, const char* file_name,
                         const char* source, size_t size, gpud_build_list** list) {
  return create(list, [&] {
    const SourceFile file = source_file_of(file_name, source, size);
    return required(server, "server")->server->compile({required(device, "device"), file});
  });
}

gpud_status gpud_compile_call(const gpud_call* call, gpud_build_list** list) {
  return create(list, [&] {
    const Call given = call_from(call);
    const Signature signature = signature_of(given);
    if (given.inputs.size() > max_op_inputs)
      fail(ErrorKind::invalid, "a call to compile has at most ", max_op_inputs, " inputs");
    Apply apply{given.op,
                {},
                {0, contiguous_view(signature.result_dtype, signature.result_shape), {}},
                given.attributes};
    for (const Tensor& input : given.inputs) apply.inputs.push_back(input.ref());
    Session& session = *given.inputs[0].session;
    return session.server()->compile({session.device().id, apply});
  });
}

const gpud_build* gpud_build_list_build(const gpud_build_list* list, size_t index) {
  return list && index < list->entries.size() ? &list->entries[index] : nullptr;
}

void gpud_build_list_free(gpud_build_list* list) {
  delete list;
}
