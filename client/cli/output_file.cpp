#include "output_file.hpp"

#include <gpud/gpud.hpp>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>

namespace gpuctl {
namespace {

/// Where a signal handler can reach it. Empty if there is no draft.
std::array<char, PATH_MAX> draft{};

void remove_draft_and_die(int number) {
  unlink(draft.data());
  signal(number, SIG_DFL);
  raise(number);
}

unsigned mode_for_new_file() {
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  struct stat existing{};
  std::array<char, PATH_MAX> resolved{};
  if (stat(path_.c_str(), &existing) != 0) {
    target_ = path_;
    open_draft(mode_for_new_file());
  } else if (S_ISREG(existing.st_mode)) {
    check(access(path_.c_str(), W_OK) == 0 && realpath(path_.c_str(), resolved.data()));
    target_ = resolved.data();
    open_draft(existing.st_mode & 0777);
  } else {
    file_.reset(std::fopen(path_.c_str(), "wbe"));
    check(file_ != nullptr);
    struct stat output{};
    is_standard_output_ = S_ISFIFO(existing.st_mode) && fstat(STDOUT_FILENO, &output) == 0 &&
                          output.st_dev == existing.st_dev && output.st_ino == existing.st_ino;
  }
}

OutputFile::~OutputFile() {
  unlink(draft.data());
  draft[0] = '\0';
}

void OutputFile::write(const void* data, size_t size) {
  check(size == 0 || std::fwrite(data, 1, size, file_.get()) == size);
}

void OutputFile::commit() {
  check(std::fclose(file_.release()) == 0);
  if (!target_.empty()) check(std::rename(draft.data(), target_.c_str()) == 0);
  draft[0] = '\0';
}

void OutputFile::open_draft(unsigned mode) {
  const std::string folder = target_.substr(0, target_.rfind('/') + 1);
  std::snprintf(draft.data(), draft.size(), "%s.gpuctl-%d.part", folder.c_str(), getpid());
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    if (signal(number, remove_draft_and_die) == SIG_IGN) signal(number, SIG_IGN);
  }
  signal(SIGXFSZ, SIG_IGN);  // the write fails instead
  file_.reset(std::fopen(draft.data(), "wbxe"));
  check(file_ != nullptr);
  fchmod(fileno(file_.get()), mode);
}

void OutputFile::check(bool succeeded) const {
  if (succeeded) return;
  throw gpud::Error(GPUD_ERROR_INVALID, "cannot write " + path_ + ": " + std::strerror(errno));
}

}  // namespace gpuctl
