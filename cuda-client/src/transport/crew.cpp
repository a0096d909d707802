#include "transport/crew.h"

#include <atomic>
#include <system_error>

#include "base/threads.h"

namespace yonder {
namespace {

void awaitChange(const std::atomic<int>& value, int old) {
  for (Spinner spinner(Spinner::kWithinTransfer); value == old;) {
    if (!spinner.spin()) value.wait(old);
  }
}

}  // namespace

struct Crew::Shared {
  // Null tells the helpers to end.
  const std::function<void(int)>* share = nullptr;
  std::atomic<int> round{0};
  std::atomic<int> working{0};
  int helpers = 0;

  void begin(const std::function<void(int)>* next) {
    share = next;
    working = helpers;
    round ^= 1;
    round.notify_all();
  }

  void serve(int member) {
    for (int done = 0;; done ^= 1) {
      awaitChange(round, done);
      if (share == nullptr) return;
      (*share)(member);
      if (--working == 0) working.notify_one();
    }
  }
};

Crew::~Crew() {
  if (shared_) shared_->begin(nullptr);
}

void Crew::hire() {
  shared_ = std::make_shared<Shared>();
  try {
    for (int member = 1; member < size_; member++) {
      startThread(name_, [shared = shared_, member] { shared->serve(member); });
      shared_->helpers++;
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // The caller does the shares of those that could not start.
  }
}

void Crew::run(const std::function<void(int)>& share) {
  if (!shared_) hire();
  shared_->begin(&share);
  share(0);
  for (int member = shared_->helpers + 1; member < size_; member++) share(member);
  for (int left = shared_->working; left > 0; left = shared_->working) {
    awaitChange(shared_->working, left);
  }
}

}  // namespace yonder
