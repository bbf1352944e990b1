// Where the device's time went.

#include "client/library/api/boundary.hpp"

using namespace gpud::core;
using namespace gpud::core::client;

struct gpud_profile {
  explicit gpud_profile(std::pair<Profile, std::string> from)
      : profile(std::move(from.first)), table(profile.table()), journal(std::move(from.second)) {
    for (const ProfiledLaunch& launch : profile.launches()) {
      for (const ProfiledOp& source : launch.ops) {
        const char* name = info(source.op).name.data();  // of a literal
        ops.push_back({name, source.command});
      }
      for (const ProfiledTensor& tensor : launch.tensors) {
        tensors.push_back({static_cast<gpud_dtype>(tensor.dtype), tensor.shape.begin(),
                           tensor.shape.size(), tensor.is_output ? 1 : 0});
      }
    }
    const gpud_launch_op* next_op = ops.data();
    const gpud_launch_tensor* next_tensor = tensors.data();
    for (const ProfiledLaunch& launch : profile.launches()) {
      launches.push_back({launch.kernel.c_str(), launch.seconds, launch.is_recorded ? 1 : 0,
                          launch.shape.begin(), launch.shape.size(), next_op, launch.ops.size(),
                          next_tensor, launch.tensors.size()});
      next_op += launch.ops.size();
      next_tensor += launch.tensors.size();
    }
  }

  Profile profile;
  std::string table;
  std::string journal;
  std::vector<gpud_launch_op> ops;
  std::vector<gpud_launch_tensor> tensors;
  std::vector<gpud_launch> launches;
};

gpud_status gpud_profile_begin(gpud_session* session) {
  return guard([&] { unwrap(session)->begin_profile(); });
}

gpud_status gpud_profile_end(gpud_session* session, gpud_profile** profile) {
  if (!profile) return guard([&] { unwrap(session)->end_profile(nullptr); });
  return create(profile, [&] {
    std::pair<Profile, std::string> taken;
    taken.second = unwrap(session)->end_profile(&taken.first);
    return taken;
  });
}

void gpud_profile_free(gpud_profile* profile) {
  delete profile;
}

const gpud_launch* gpud_profile_launch(const gpud_profile* profile, size_t index) {
  return profile && index < profile->launches.size() ? &profile->launches[index] : nullptr;
}

uint64_t gpud_profile_omitted(const gpud_profile* profile, double* seconds) {
  const OmittedLaunches omitted = profile ? profile->profile.omitted() : OmittedLaunches{};
  if (seconds) *seconds = omitted.seconds;
  return omitted.count;
}

const char* gpud_profile_table(const gpud_profile* profile) {
  return profile ? profile->table.c_str() : nullptr;
}

const char* gpud_profile_journal(const gpud_profile* profile) {
  return profile ? profile->journal.c_str() : nullptr;
}
