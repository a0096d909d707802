#pragma once

#include <functional>
#include <memory>

namespace yonder {

// Threads that each do their share of one job, time after time. They start at the first job, and
// end with the crew. For one thread at a time.
class Crew {
 public:
  Crew(const char* name, int size) : name_(name), size_(size) {}
  Crew(const Crew&) = delete;
  ~Crew();

  // Does share 0 on this thread, and returns when all are done. A share must not throw.
  void run(const std::function<void(int)>& share);

 private:
  struct Shared;

  void hire();

  const char* name_;
  int size_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace yonder
