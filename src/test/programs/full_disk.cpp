// A library for LD_PRELOAD that fills a disk, with no need for the right to mount one.
//
// While the file named by FULL_DISK_FLAG exists, files under FULL_DISK_FOLDER can take only as many
// more bytes as that file holds. The write that uses them up is short, and later ones get ENOSPC.

#include <dlfcn.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <string>

namespace {

template <class Function>
Function* Next(Function*, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

bool IsOnTheDisk(int file) {
  std::error_code closed;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file), closed)
      .native()
      .starts_with(std::getenv("FULL_DISK_FOLDER"));
}

// Takes up to that many bytes of the room that is left.
size_t Take(int file, size_t bytes) {
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  const char* flag = std::getenv("FULL_DISK_FLAG");
  struct stat room;
  if (stat(flag, &room) != 0 || !IsOnTheDisk(file)) return bytes;
  bytes = std::min<size_t>(bytes, room.st_size);
  return truncate(flag, room.st_size - bytes) == 0 || errno == ENOENT ? bytes : 0;
}

template <class Write>
ssize_t WithinTheRoom(int file, size_t bytes, Write write) {
  size_t taken = Take(file, bytes);
  if (taken > 0 || bytes == 0) return write(taken);
  errno = ENOSPC;
  return -1;
}

}  // namespace

extern "C" ssize_t write(int file, const void* from, size_t bytes) {
  static auto* next = Next(write, "write");
  return WithinTheRoom(file, bytes, [&](size_t taken) { return next(file, from, taken); });
}

extern "C" ssize_t pwrite64(int file, const void* from, size_t bytes, off64_t offset) {
  static auto* next = Next(pwrite64, "pwrite64");
  return WithinTheRoom(file, bytes, [&](size_t taken) { return next(file, from, taken, offset); });
}

// It may write less than it was given, so on the disk it writes one part.
extern "C" ssize_t writev(int file, const iovec* parts, int count) {
  static auto* next = Next(writev, "writev");
  const iovec* part = std::find_if(parts, parts + count, [](iovec each) { return each.iov_len; });
  if (part == parts + count || access(std::getenv("FULL_DISK_FLAG"), F_OK) != 0 ||
      !IsOnTheDisk(file)) {
    return next(file, parts, count);
  }
  return write(file, part->iov_base, part->iov_len);
}
