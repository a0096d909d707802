#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace yonder {

// Asks the kernel which pages have been written, so that the others need not be compared. It uses
// userfaultfd's asynchronous write protection (Linux 6.7): the kernel resolves each fault itself,
// so there is no signal and no thread, and system calls can write the pages. Not thread-safe.
class WriteTracker {
 public:
  struct Run {
    uint64_t start;
    uint64_t end;
    uint64_t categories;
  };

  // Ranges are whole pages. False if the kernel cannot, or if the pages are a file's or shared,
  // since those can change without a write by this process.
  bool start(uint64_t address, uint64_t size);
  void stop(uint64_t address, uint64_t size) const;

  // Visits each run of pages that may have been written since it was last visited, or since the
  // start. It is protected again first, so a write during the visit shows the next time.
  template <class Visitor>
  void takeWritten(uint64_t address, uint64_t size, Visitor visit) {
    for (uint64_t end = address + size; address < end;) {
      for (const Run& run : scanWritten(address, end)) visit(run.start, run.end - run.start);
    }
  }

 private:
  bool open();
  // Moves `address` on to where the scan stopped.
  std::span<const Run> scanWritten(uint64_t& address, uint64_t end);

  bool opened_ = false;
  int faults_ = -1;
  int pageMap_ = -1;
  std::array<Run, 128> runs_{};
};

}  // namespace yonder
