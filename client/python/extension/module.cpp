// gpud._native: libgpud, call for call. _native.pyi declares it, and the package does the rest.

#include <gpud/gpud.hpp>
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <list>
#include <sstream>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "host_memory.hpp"
#include "reports/profile_report.hpp"
#include "waiting.hpp"

namespace gpud::python {
namespace {

using MayWait = nb::call_guard<Waiting>;

void raise_in_python(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    if (error.status() == GPUD_ERROR_INTERRUPTED) return;  // a signal handler's exception is set
    const nb::object type =
        nb::module_::import_("gpud._errors").attr("BY_KIND")[gpud_status_name(error.status())];
    PyErr_Format(type.ptr(), "%s", error.what());  // which mends text that is not UTF-8
  }
}

/// Drivers and remote daemons promise no encoding.
nb::object decode(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), Py_ssize_t(text.size()), "replace"));
}

nb::dict fields_of(const DeviceInfo& info) {
  nb::dict fields;
#define GPUD_TEXT(name) fields[#name] = decode(info.name);
#define GPUD_NUMBER(name) fields[#name] = info.name;
  // clang-format off
  GPUD_TEXT(id) GPUD_TEXT(name) GPUD_TEXT(vendor) GPUD_TEXT(driver) GPUD_TEXT(kind)
  GPUD_TEXT(state) GPUD_TEXT(reason) GPUD_TEXT(kernels) GPUD_TEXT(note) GPUD_TEXT(physical_id)
  GPUD_NUMBER(memory) GPUD_NUMBER(max_allocation) GPUD_NUMBER(is_tuning) GPUD_NUMBER(dtypes)
  GPUD_NUMBER(max_group_size) GPUD_NUMBER(local_memory) GPUD_NUMBER(max_binding)
  GPUD_NUMBER(advertised) GPUD_NUMBER(verified) GPUD_NUMBER(withdrawn_count)
  // clang-format on
#undef GPUD_TEXT
#undef GPUD_NUMBER
                      return fields;
}

/// A read in flight, which is abandoned before its destination is let go.
class Read {
 public:
  Read(const Tensor& tensor, nb::handle into)
      : bytes_(into, HostBytes::writable), ticket_(begin(tensor)) {}

  bool poll() const { return ticket_.poll(); }
  void wait() const { ticket_.wait(); }

 private:
  Ticket begin(const Tensor& tensor) const {
    const Waiting waiting;
    return tensor.read_begin(bytes_.data(), bytes_.size());
  }

  HostBytes bytes_;
  Ticket ticket_;
};

void bind_basics(nb::module_& module) {
  module.def("version", gpud_version);
  module.def("max_rank", [] { return GPUD_MAX_RANK; });
  module.def("dtype_name", gpud_dtype_name);
  module.def("promote_dtypes", gpud_promote_dtypes);
  module.def("op_names", [] {
    nb::list names;
    while (const char* name = gpud_op_name(names.size())) names.append(name);
    for (size_t i = 0; gpud_composed_op_name(i); ++i) names.append(gpud_composed_op_name(i));
    return names;
  });
  module.def("op_attribute_names", [](const std::string& op) {
    nb::list names;
    while (const char* name = gpud_op_attribute_name(op.c_str(), names.size())) names.append(name);
    return names;
  });
  module.def("feature_names", [] {
    nb::list names;
    while (const char* name = gpud_feature_name(gpud_feature(names.size()))) names.append(name);
    return names;
  });
  module.def("real_attribute_names", [] {
    nb::list names;
    int is_real = 0;
    for (size_t i = 0; const char* name = gpud_attribute_name(i, &is_real); ++i) {
      if (is_real != 0) names.append(name);
    }
    return names;
  });
  module.def("dtype_size", gpud_dtype_size);
  module.def("dtype_block_length", gpud_dtype_block_length);
  module.def("convert", [](gpud_dtype from, nb::handle source, gpud_dtype to, nb::handle target) {
    const HostBytes in(source, HostBytes::readable);
    const HostBytes out(target, HostBytes::writable);
    const size_t count = std::min(in.size() / std::max<size_t>(gpud_dtype_size(from), 1),
                                  out.size() / std::max<size_t>(gpud_dtype_size(to), 1));
    const Waiting waiting;
    convert(DType{from}, in.data(), DType{to}, out.data(), count);
  });
  module.def("view_dlpack", view_dlpack, nb::arg().noconvert());
  module.def("digest", [](nb::handle data) {
    const HostBytes bytes(data, HostBytes::readable);
    const Waiting waiting;
    return XXH3_64bits(bytes.data(), bytes.size());
  });
}

Server open_server(const std::string& address, uint32_t timeout_ms) {
  Server server(address);
  server.set_timeout(std::chrono::duration<uint32_t, std::milli>(timeout_ms));
  return server;
}

void bind_servers(nb::module_& module) {
  module.def(
      "connect",
      [](const std::string& address, uint32_t timeout_ms, const std::string& device, bool kernels) {
        const Server server = open_server(address, timeout_ms);
        return kernels ? server.connect_for_kernels(device) : connect_first(server, device);
      },
      MayWait());
  module.def("list_devices", [](const std::string& address, uint32_t timeout_ms) {
    const DeviceList list = [&] {
      const Waiting waiting;
      return open_server(address, timeout_ms).list_devices();
    }();
    nb::list devices;
    nb::list unavailable;
    for (const DeviceInfo& info : list.devices) devices.append(fields_of(info));
    for (const Unavailable& entry : list.unavailable) {
      unavailable.append(
          nb::make_tuple(decode(entry.backend), decode(entry.driver), decode(entry.reason)));
    }
    nb::list advice;
    for (const Advice& entry : list.advice) {
      advice.append(
          nb::make_tuple(decode(entry.subject), decode(entry.cause), decode(entry.command)));
    }
    return nb::make_tuple(devices, unavailable, advice);
  });
}

void bind_session(nb::module_& module) {
  nb::class_<Session>(module, "Session")
      .def("device", [](const Session& session) { return fields_of(session.device()); })
      .def(
          "zeros",
          [](const Session& session, gpud_dtype dtype, const Shape& shape) {
            return session.zeros(DType{dtype}, shape);
          },
          MayWait())
      .def("upload",
           [](const Session& session, gpud_dtype dtype, const Shape& shape, nb::handle data,
              gpud_dtype send_as) {
             const HostBytes bytes(data, HostBytes::readable);
             const Waiting waiting;
             return session.upload(DType{dtype}, shape, bytes.data(), bytes.size(), DType{send_as});
           })
      .def("bool_scalar", &Session::scalar<bool>)
      .def("int_scalar", &Session::scalar<int64_t>)
      .def("float_scalar", &Session::scalar<double>)
      .def("set_fusion", &Session::set_fusion, MayWait())
      .def("set_timing", &Session::set_timing, MayWait())
      .def(
          "verify",
          [](const Session& session, const std::string& op, gpud_dtype dtype) {
            session.verify(op, DType{dtype});
          },
          MayWait())
      .def("counter", &Session::counter, MayWait())
      .def("flush", &Session::flush, MayWait())
      .def("cancel", &Session::cancel, MayWait())
      .def(
          "address", [](const Session& session) { return Server::of(session).address(); },
          MayWait())
      .def("is_draining", &Session::is_draining)
      .def("sync", &Session::sync, MayWait())
      .def("close", [](const Session& session) {
        {
          const Waiting waiting;
          session.close();
        }
        if (PyErr_Occurred()) throw nb::python_error();  // close has no status to say so
      });
}

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def("dtype", [](const Tensor& tensor) { return gpud_tensor_dtype(tensor.get()); })
      .def("rank", &Tensor::rank)
      .def("shape", &Tensor::shape)
      .def("extent", &Tensor::extent)
      .def("strides", &Tensor::strides)
      .def("offset", &Tensor::offset)
      .def("reshape", &Tensor::reshape, MayWait())
      .def("permute", &Tensor::permute, MayWait())
      .def("broadcast_to", &Tensor::broadcast_to, MayWait())
      .def("expand_dims", &Tensor::expand_dims, MayWait())
      .def("squeeze", &Tensor::squeeze, MayWait())
      .def("slice", &Tensor::slice, MayWait())
      .def("write",
           [](const Tensor& tensor, nb::handle data) {
             const HostBytes bytes(data, HostBytes::readable);
             const Waiting waiting;
             tensor.write(bytes.data(), bytes.size());
           })
      .def(
          "as_strided",
          [](const Tensor& tensor, uint64_t offset, const Shape& shape, const Shape& strides) {
            return tensor.as_strided(tensor.dtype(), offset, shape, strides);
          },
          MayWait());

  module.def("write_cached", [](const std::vector<Tensor>& tensors, const nb::list& sources) {
    std::list<HostBytes> held;
    std::vector<CachedWrite> writes;
    for (const nb::handle source : sources) {
      const HostBytes& bytes = held.emplace_back(source, HostBytes::readable);
      writes.push_back({tensors.at(writes.size()), bytes.data(), bytes.size()});
    }
    const Waiting waiting;
    write_cached(writes);
  });

  nb::class_<Read>(module, "Read")
      .def(nb::init<const Tensor&, nb::handle>())
      .def("poll", &Read::poll, MayWait())
      .def("wait", &Read::wait, MayWait());
}

void bind_ops(nb::module_& module) {
  nb::class_<Attribute>(module, "Attribute")
      .def(nb::init<std::string, Shape>())
      .def(nb::init<std::string, double>());
  module.def("apply", &gpud::apply, MayWait());
  module.def("apply_into", &gpud::apply_into, MayWait());
  module.def("measure",
             [](const std::string& op, const std::vector<Tensor>& inputs,
                const std::vector<Attribute>& attributes, double seconds, bool with_transfers) {
               const Measurement found = [&] {
                 const Waiting waiting;
                 return measure(op, inputs, attributes, seconds, with_transfers);
               }();
               nb::list timings;
               for (const gpud_timing& timing :
                    {found.upload, found.device, found.download, found.end_to_end}) {
                 timings.append(nb::make_tuple(timing.median, timing.spread, timing.rounds));
               }
               return nb::make_tuple(timings, found.compile_seconds, found.launches,
                                     found.input_bytes, found.output_bytes);
             });
}

void bind_kernels(nb::module_& module) {
  nb::class_<Kernel>(module, "Kernel")
      .def("name", [](const Kernel& kernel) { return decode(kernel.info().name); })
      .def("log", [](const Kernel& kernel) { return decode(kernel.info().log); })
      .def("parameters",
           [](const Kernel& kernel) {
             nb::list all;
             while (const auto* one = gpud_kernel_parameter_at(kernel.get(), all.size())) {
               all.append(nb::make_tuple(decode(one->name), one->is_tensor != 0,
                                         one->is_written != 0, one->dtype));
             }
             return all;
           })
      .def(
          "run",
          [](const Kernel& kernel, const std::vector<Tensor>& arguments,
             const std::vector<Tensor>& grid, const Shape& group, uint64_t local_bytes) {
            kernel({arguments.begin(), arguments.end()}, {grid.begin(), grid.end()}, group,
                   local_bytes);
          },
          MayWait());
  module.def("compile_kernel", [](const Session& session, const nb::bytes& source,
                                  const std::string& name, const std::string& file_name) {
    const std::string copy(source.c_str(), source.size());
    const Waiting waiting;
    return session.kernel(copy, name, file_name);
  });
}

nb::tuple fields_of(const Launch& launch) {
  nb::list ops;
  for (const LaunchOp& op : launch.ops) ops.append(nb::make_tuple(op.name, op.command));
  nb::list tensors;
  for (const LaunchTensor& tensor : launch.tensors)
    tensors.append(nb::make_tuple(detail::number(tensor.dtype), tensor.shape, tensor.is_output));
  return nb::make_tuple(decode(launch.kernel), launch.seconds, launch.is_recorded, launch.shape,
                        ops, tensors);
}

/// `describe` takes what a profile's journal shows, and a way to its device.
template <class Describe>
nb::object describe_journal(const Session& session, const nb::bytes& journal, Describe describe) {
  std::istringstream lines(std::string(journal.c_str(), journal.size()));
  // A session of its own leaves the user's counters and memory as they are.
  const reports::Connect connect = [&](const std::string& device, const std::string& /*server*/) {
    return Server::of(session).connect(device);
  };
  return decode([&] {
    const Waiting waiting;
    reports::Observation observation;
    const auto& waits =
        observation.journals.emplace_back(lines, reports::round_trips_by(connect)).waits;
    observation.whole = {waits.at(0).begin, waits.back().end};
    return describe(observation, connect);
  }());
}

void bind_profiles(nb::module_& module) {
  module.def("begin_profile", begin_profile, MayWait());
  module.def(
      "drop_profile",
      [](const Session& session) { detail::check(gpud_profile_end(session.get(), nullptr)); },
      MayWait());
  module.def("end_profile", [](const Session& session) {
    const Profile found = [&] {
      const Waiting waiting;
      return end_profile(session);
    }();
    nb::list launches;
    for (const Launch& launch : found.launches) launches.append(fields_of(launch));
    return nb::make_tuple(launches, found.omitted_launches, found.omitted_seconds,
                          decode(found.table),
                          nb::bytes(found.journal.data(), found.journal.size()));
  });
  module.def("report_of", [](const Session& session, const nb::bytes& journal) {
    return describe_journal(session, journal, [](const auto& observation, const auto& connect) {
      return reports::ProfileReport(observation, connect, "The block").text();
    });
  });
  module.def("trace_of", [](const Session& session, const nb::bytes& journal) {
    return describe_journal(session, journal, [](const auto& observation, const auto& /*connect*/) {
      return trace_of(observation);
    });
  });
}

// gpud::Program's constructor would run the Python function inside a call that has released the
// GIL, so the two ends of a recording are bound apart.
struct Recorded {
  std::shared_ptr<gpud_program> handle;
};

void begin_recording(const Session& session) {
  detail::check(gpud_record_begin(session.get(), nullptr, 0, nullptr));
}

Tensor add_argument(const Session& session, const Tensor& example) {
  return Tensor(
      detail::create(gpud_tensor_free, gpud_record_argument, session.get(), example.get()));
}

void check_recording(const Session& session) {
  detail::check(gpud_record_check(session.get()));
}

Recorded end_recording(const Session& session) {
  return {detail::create(gpud_program_free, gpud_record_end, session.get())};
}

Recorded end_recording_cached(const ProgramCache& cache) {
  return {detail::create(gpud_program_free, gpud_record_end_cached, cache.session().get(),
                         cache.get())};
}

void drop_recording(const Session& session) {
  detail::check(gpud_record_end(session.get(), nullptr));
}

void replay(const Recorded& program, const std::vector<Tensor>& arguments) {
  detail::check(
      gpud_replay(program.handle.get(), detail::handles_of(arguments).data(), arguments.size()));
}

void reserve(const Recorded& program, const std::vector<Tensor>& arguments) {
  detail::check(
      gpud_reserve(program.handle.get(), detail::handles_of(arguments).data(), arguments.size()));
}

void bind_programs(nb::module_& module) {
  module.def("begin_recording", begin_recording, MayWait());
  module.def("add_argument", add_argument, MayWait());
  module.def("check_recording", check_recording, MayWait());
  module.def("end_recording", end_recording, MayWait());
  module.def("drop_recording", drop_recording, MayWait());
  nb::class_<ProgramCache>(module, "ProgramCache")
      .def(nb::init<Session>())
      .def("share_across_shapes", &ProgramCache::share_across_shapes, MayWait())
      .def("end_recording", end_recording_cached, MayWait())
      .def("forget", &ProgramCache::forget, MayWait());
  nb::class_<Recorded>(module, "Program")
      .def("replay", replay, MayWait())
      .def("reserve", reserve, MayWait())
      .def("writes", [](const Recorded& program, size_t argument) {
        return gpud_program_writes(program.handle.get(), argument) != 0;
      });
}

}  // namespace
}  // namespace gpud::python

NB_MODULE(_native, module) {
  using namespace gpud::python;
  nb::set_leak_warnings(false);  // a daemon thread may hold tensors when the interpreter exits
  nb::register_exception_translator(raise_in_python);
  bind_basics(module);
  bind_servers(module);
  bind_session(module);
  bind_tensor(module);
  bind_ops(module);
  bind_kernels(module);
  bind_profiles(module);
  bind_programs(module);
}
