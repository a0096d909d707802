#include "link/link.h"

#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <thread>

#include "base/messages.h"
#include "frames.h"

namespace yonder {
namespace {

using namespace std::chrono_literals;

constexpr auto kHeartbeat = 1000ms;

const ResultCode* describe(Result result) {
  const auto* code = std::ranges::find(kResultCodes, result, &ResultCode::value);
  return code == std::end(kResultCodes) ? nullptr : code;
}

bool isFault(Result result) { return describe(result) != nullptr && describe(result)->fault; }

void watch(int poller, int operation, const Socket& socket, uint32_t events) {
  epoll_event event{events, {.fd = socket.descriptor()}};
  if (epoll_ctl(poller, operation, socket.descriptor(), &event) != 0) {
    throw ConnectionError("cannot watch the connection: " + errorText(errno));
  }
}

}  // namespace

Link::Link(Lanes lanes, std::string nodeId)
    : lanes_(std::move(lanes)),
      nodeId_(std::move(nodeId)),
      ring_(lanes_.calls),
      sideLane_(lanes_.side),
      notices_(lanes_.calls),
      sideNotices_(lanes_.side),
      poller_(epoll_create1(EPOLL_CLOEXEC)) {
  watch(poller_, EPOLL_CTL_ADD, lanes_.calls, EPOLLIN);
  watch(poller_, EPOLL_CTL_ADD, lanes_.side, EPOLLIN);
}

template <class Work>
void Link::guarded(Work work) {
  try {
    work();
  } catch (const std::exception& error) {
    lose(error.what());
  }
}

void Link::start(Listener listener) {
  listener_ = std::move(listener);
  startThread("yonder-send", [this] { guarded([this] { ring_.drainForever(); }); });
  startThread("yonder-receive", [this] { guarded([this] { receiveForever(); }); });
}

void Link::expect(Waiter& waiter) {
  waiter.sequence = sequence_;
  waiter.end = ring_.head();
  std::lock_guard lock(waitersMutex_);
  waiters_.push_back(&waiter);
}

void Link::wait(Waiter& waiter) {
  guarded([&] {
    ring_.flush();
    for (Spinner spinner; !waiter.done && !lost_;) {
      if (std::unique_lock reading(readMutex_, std::try_to_lock); reading) {
        lead(waiter);
      } else if (!spinner.spin()) {
        break;
      }
    }
  });
  std::unique_lock lock(waitersMutex_);
  completed_.wait(lock, [&] { return waiter.done || lost_; });
  std::erase(waiters_, &waiter);
  if (!waiter.done) waiter.reply.result = stickyError();
}

void Link::lead(const Waiter& waiter) {
  setReceiverListening(false);
  // What stays in the buffer would not wake the receiver.
  for (Spinner spinner; !waiter.done || notices_.hasBuffered();) {
    if (readNotice()) {
      spinner.reset();
    } else if (!spinner.spin()) {
      lanes_.calls.awaitReadable(Clock::now() + kHeartbeat);
    }
  }
  setReceiverListening(true);
}

void Link::setReceiverListening(bool listening) {
  watch(poller_, EPOLL_CTL_MOD, lanes_.calls, listening ? uint32_t{EPOLLIN} : 0);
}

bool Link::readNotice() {
  if (lost_) throw ConnectionError("the connection is gone");
  std::optional<NoticeHeader> header = notices_.next();
  if (!header) return false;
  switch (header->notice) {
    case Notice::kReply:
      complete(*header);
      break;
    case Notice::kFailure:
      notePostedFailure(*header);
      break;
    case Notice::kOutput: {
      std::string text = notices_.readBody(*header);
      std::fwrite(text.data(), 1, text.size(), stdout);
      break;
    }
    case Notice::kFatal:
      throw ConnectionError(notices_.readBody(*header));
    default:
      listener_(*header, notices_);
  }
  return true;
}

void Link::complete(const NoticeHeader& header) {
  std::string body = notices_.readBody(header);
  std::lock_guard lock(waitersMutex_);
  auto found = std::ranges::find(waiters_, header.subject, &Waiter::sequence);
  if (found == waiters_.end()) throw ConnectionError("it replied to a call that is not waiting");
  Waiter& waiter = **found;
  ring_.acknowledge(waiter.end);
  waiter.reply.result = static_cast<Result>(header.value);
  waiter.reply.body = std::move(body);
  waiter.done = true;
  completed_.notify_all();
}

void Link::notePostedFailure(const NoticeHeader& header) {
  auto result = static_cast<Result>(header.value);
  // A kernel's fault is the program's own business, as it is natively.
  if (stick(result) && !isFault(result)) {
    say(std::string(frames::name(header.value >> 32)) + " (call " + std::to_string(header.subject) +
        ") failed after it had returned, with " +
        (describe(result) != nullptr ? describe(result)->name : std::to_string(result)) +
        "; every later call fails too. CUDA_LAUNCH_BLOCKING=1 reports it at its call");
  }
}

void Link::noteResult(Result result) {
  if (isFault(result)) stick(result);
}

bool Link::stick(Result result) {
  Result none = CUDA_SUCCESS;
  return stickyError_.compare_exchange_strong(none, result);
}

void Link::lose(const std::string& reason) {
  std::lock_guard lock(waitersMutex_);
  if (lost_) return;
  say("lost the worker on node " + nodeId_ + ": " + reason);
  stick(CUDA_ERROR_DEVICE_UNAVAILABLE);
  lost_ = true;
  lanes_.calls.shutDown();
  lanes_.side.shutDown();
  ring_.abandon();
  completed_.notify_all();
}

void Link::receiveForever() {
  // Beats are counted, not timed, so that a program that was stopped does not blame its worker.
  constexpr int kMissedBeatsLimit = kSilenceLimit / kHeartbeat;
  int missedBeats = 0;
  Clock::time_point nextBeat = Clock::now() + kHeartbeat;
  while (true) {
    epoll_event events[2];
    int count = epoll_wait(poller_, events, 2, kHeartbeat.count());
    auto isReady = [&](const Socket& socket) {
      return std::any_of(events, events + std::max(count, 0), [&](const epoll_event& event) {
        return event.data.fd == socket.descriptor();
      });
    };
    if (isReady(lanes_.calls)) {
      missedBeats = 0;
      if (std::unique_lock reading(readMutex_, std::try_to_lock); reading) {
        while (readNotice() && notices_.hasBuffered()) {
        }
      } else {
        std::this_thread::yield();
      }
    }
    while (isReady(lanes_.side) || lost_) {
      std::optional<NoticeHeader> header = sideNotices_.next();
      if (!header) break;
      if (header->notice != Notice::kAcknowledgement || header->length != 0) {
        throw ConnectionError("it sent an unknown notice on the second lane");
      }
      ring_.acknowledge(header->value);
      missedBeats = 0;
    }
    if (Clock::now() >= nextBeat) {
      nextBeat = Clock::now() + kHeartbeat;
      sideLane_.heartbeat();
      if (++missedBeats > kMissedBeatsLimit) {
        throw ConnectionError("it was silent for " + std::to_string(kSilenceLimit.count()) + " s");
      }
    }
  }
}

void Link::closeInChild() {
  lanes_.calls.close();
  lanes_.side.close();
  close(std::exchange(poller_, -1));
}

}  // namespace yonder
