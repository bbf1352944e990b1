#include "server/compile/compiler.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "protocol/wire/codec.hpp"
#include "server/compile/dry_run.hpp"
#include "server/io/channel.hpp"
#include "server/process/frame_file.hpp"
#include "server/state/tuning_record.hpp"
#include "server/verify/verifier.hpp"

namespace gpud::core::server {
namespace {

/// A driver that finds a kernel in its cache gives no log, and clients' kernels should not fill it.
void disable_driver_caches() {
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  setenv("__GL_SHADER_DISK_CACHE", "0", 1);
  setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
  setenv("POCL_KERNEL_CACHE", "0", 1);
}

/// Drivers reserve vast ranges of addresses as they load, so the limit counts from here.
void limit_memory(uint64_t further_bytes) {
  uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t most = pages * sysconf(_SC_PAGESIZE) + further_bytes;
  const rlimit addresses{most, most};
  const rlimit core_files{0, 0};
  setrlimit(RLIMIT_AS, &addresses);
  setrlimit(RLIMIT_CORE, &core_files);
}

/// Without a byte order mark, which compilers reject, or a name that could end a `#line`.
SourceFile cleaned(SourceFile file) {
  if (file.source.starts_with("\xef\xbb\xbf")) file.source.erase(0, 3);
  std::ranges::replace_if(file.name, [](unsigned char byte) { return byte < ' '; }, ' ');
  return file;
}

std::vector<Build> own_kernels(const Apply& apply, Settings settings, const Assignment& assignment,
                               OpenDevice& open) {
  Limits limits = open.limits;
  for (const auto& [workload, kernel] :
       TuningRecord(settings.state_dir, open.info).choices(*open.device)) {
    limits.tuning[workload] = kernel;
  }
  settings.skips_self_test = true;
  limits.portable_dtypes = Verifier(settings, assignment, open).portable_dtypes();
  return open.device->build_kernels(tasks_of(apply, open.info, limits));
}

std::vector<Frame> frames_of(std::vector<Build> builds) {
  constexpr size_t piece_size = max_message_size / 4;
  std::vector<Frame> frames;
  size_t total = 0;
  for (Build& build : builds) {
    total += build.size();
    if (total > max_builds_size)
      fail(ErrorKind::invalid, "the output is longer than ", max_builds_size, " bytes");
    std::erase(build.log, '\0');  // drivers count the terminator
    if (build.format != "binary") std::erase(build.code, '\0');
    const size_t longest = std::max({build.source.size(), build.log.size(), build.code.size()});
    for (size_t at = 0; at == 0 || at < longest; at += piece_size) {
      const auto piece = [&](const std::string& whole) {
        return whole.substr(std::min(at, whole.size()), piece_size);
      };
      frames.push_back(
          encode(Build{build.succeeded, build.format, build.registers, piece(build.source),
                       piece(build.log), piece(build.code), at + piece_size < longest}));
    }
  }
  return frames;
}

}  // namespace

void run_compiler(const Settings& settings, const Assignment& assignment) {
  const Descriptor file = std::move(receive_parcel(inherited_channel).value().socket);
  const auto request = std::get<Compile>(decode_request(read_frames(file).at(0)));
  disable_driver_caches();
  OpenDevice open(settings, assignment);
  limit_memory(settings.compile_memory_mib * mebibyte);
  send_notice(inherited_channel, {Notice::Topic::alive});

  std::vector<Frame> replies;
  Result result{0, true, std::nullopt};
  try {
    const auto* source = std::get_if<SourceFile>(&request.subject);
    replies = frames_of(
        source ? std::vector{open.device->build(cleaned(*source))}
               : own_kernels(std::get<Apply>(request.subject), settings, assignment, open));
  } catch (const std::exception& exception) {
    result.error = to_error(exception);
  }
  replies.push_back(encode(result));
  write_frames(file, replies);
  send_notice(inherited_channel, {Notice::Topic::compiled});
}

}  // namespace gpud::core::server
