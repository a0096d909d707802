#include "link/link.h"

#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <span>
#include <thread>

#include "base/messages.h"
#include "frames.h"

namespace yonder {
namespace {

const ResultCode* describe(Result result) {
  const auto* code = std::ranges::find(kResultCodes, result, &ResultCode::value);
  return code == std::end(kResultCodes) ? nullptr : code;
}

bool isFault(Result result) { return describe(result) != nullptr && describe(result)->fault; }

void watch(int poller, int operation, const Lane& lane, uint32_t events) {
  epoll_event event{events, {.fd = lane->descriptor()}};
  if (epoll_ctl(poller, operation, lane->descriptor(), &event) != 0) {
    throw ConnectionError("cannot watch the connection: " + errorText(errno));
  }
}

}  // namespace

Link::Link(Placement placement, Lanes lanes)
    : firstPlacement_(placement),
      placement_(std::move(placement)),
      journaled_(placement_.journaled),
      relayed_(lanes.relayed),
      calls_(std::move(lanes.calls)),
      side_(std::move(lanes.side)),
      ring_(calls_),
      sideLane_(side_),
      poller_(epoll_create1(EPOLL_CLOEXEC)),
      notices_(calls_),
      sideNotices_(side_),
      nodeId_(placement_.nodeId) {
  watch(poller_, EPOLL_CTL_ADD, calls_, EPOLLIN);
  watch(poller_, EPOLL_CTL_ADD, side_, EPOLLIN);
}

template <class Work>
void Link::guarded(Work work) {
  uint64_t connection = connection_;
  try {
    work();
  } catch (const ConnectionError& error) {
    interrupt(connection, error.what());
  } catch (const std::exception& error) {
    lose(error.what());
  }
}

void Link::start(Listener& listener) {
  listener_ = &listener;
  startThread("yonder-send", [this] {
    while (awaitConnection()) guarded([this] { ring_.drainForever(); });
  });
  startThread("yonder-receive", [this] {
    while (state_ != State::kLost) {
      guarded([this] { state_ == State::kInterrupted ? recover() : receive(); });
    }
  });
}

void Link::expect(Waiter& waiter) {
  waiter.sequence = sequence_;
  waiter.end = ring_.head();
  std::lock_guard lock(stateMutex_);
  waiters_.push_back(&waiter);
}

void Link::wait(Waiter& waiter) {
  guarded([&] {
    ring_.flush();
    for (Spinner spinner; !waiter.done && state_ == State::kConnected;) {
      if (std::unique_lock reading(readMutex_, std::try_to_lock); reading) {
        lead(waiter);
      } else if (!spinner.spin()) {
        break;
      }
    }
  });
  std::unique_lock lock(stateMutex_);
  changed_.wait(lock, [&] { return waiter.done || state_ == State::kLost; });
  std::erase(waiters_, &waiter);
  if (!waiter.done) waiter.reply.result = stickyError();
}

void Link::lead(const Waiter& waiter) {
  setReceiverListening(false);
  calls_->unwatch();
  // What has arrived already would not wake the receiver.
  for (Spinner spinner; !waiter.done || notices_.hasBuffered() || !calls_->watch();) {
    if (readNotice()) {
      spinner.reset();
    } else if (!spinner.spin()) {
      calls_->awaitReadable(Clock::now() + kHeartbeat);
    }
  }
  setReceiverListening(true);
}

void Link::setReceiverListening(bool listening) {
  watch(poller_, EPOLL_CTL_MOD, calls_, listening ? uint32_t{EPOLLIN} : 0);
}

bool Link::readNotice() {
  if (state_ != State::kConnected) throw ConnectionError("the connection is gone");
  std::optional<NoticeHeader> header = notices_.next();
  if (!header) return false;
  std::string kept;
  switch (header->notice) {
    case Notice::kReply:
      complete(*header);
      return true;
    case Notice::kFailure:
      notePostedFailure(*header);
      if (journaled_) sideLane_.observed(*header, {});
      return true;
    case Notice::kOutput: {
      std::string text = notices_.readBody(*header);
      std::fwrite(text.data(), 1, text.size(), header->subject == 0 ? stdout : stderr);
      if (journaled_) sideLane_.observed(*header, Bytes::ofAll(text));
      return true;
    }
    case Notice::kWarning:
      say(notices_.readBody(*header));
      return true;
    case Notice::kProgress:
      sideLane_.observed(*header, {});
      listener_->onSideLaneDue();
      return true;
    case Notice::kCallback:
      // This goes before its answer.
      if (journaled_) sideLane_.observed(*header, {});
      listener_->onNotice(*header, notices_);
      return true;
    case Notice::kRestored:
      restored_ = true;
      return true;
    case Notice::kFatal:
      throw ProtocolError(notices_.readBody(*header));
    default:
      kept = listener_->onNotice(*header, notices_);
  }
  if (journaled_ && (header->notice == Notice::kDelivery || header->notice == Notice::kPatch)) {
    sideLane_.observed(*header, Bytes::ofAll(kept));
  }
  return true;
}

void Link::complete(const NoticeHeader& header) {
  // Enough for the address and size of a module's global, which the driver chose.
  constexpr size_t kObservedBytes = 16;
  std::string body = notices_.readBody(header);
  if (journaled_) sideLane_.observed(header, {body.data(), std::min(body.size(), kObservedBytes)});
  std::lock_guard lock(stateMutex_);
  auto found = std::ranges::find(waiters_, header.subject, &Waiter::sequence);
  if (found == waiters_.end()) throw ProtocolError("it replied to a call that is not waiting");
  Waiter& waiter = **found;
  if (!journaled_) ring_.acknowledge(waiter.end);
  waiter.reply.result = static_cast<Result>(header.value);
  waiter.reply.body = std::move(body);
  waiter.done = true;
  changed_.notify_all();
}

void Link::notePostedFailure(const NoticeHeader& header) {
  auto result = static_cast<Result>(header.value);
  // The end of the capture will report this.
  if (result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) return;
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

void Link::flushSideLane() {
  guarded([this] { sideLane_.flush(); });
}

void Link::sayGoodbye() {
  sideLane_.goodbye();
  guarded([this] { sideLane_.tryFlush(); });
  if (!journaled_ || state_ == State::kLost) return;
  try {
    // The worker may be dead already. This connection stays open until the process has gone.
    farewell_.emplace(announce(firstPlacement_, true));
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
    // The client then counts as silent.
  }
}

void Link::lose(const std::string& reason) {
  std::lock_guard lock(stateMutex_);
  if (state_ == State::kLost) return;
  say("lost the worker on node " + nodeId_ + ": " + reason);
  stick(CUDA_ERROR_DEVICE_UNAVAILABLE);
  state_ = State::kLost;
  calls_.shutDown();
  side_.shutDown();
  ring_.abandon();
  changed_.notify_all();
}

void Link::interrupt(uint64_t connection, const std::string& reason) {
  // After a fault there is nothing to carry on with.
  if (stickyError() != CUDA_SUCCESS) return lose(reason);
  std::lock_guard lock(stateMutex_);
  if (state_ != State::kConnected || connection != connection_) return;
  state_ = State::kInterrupted;
  interruption_ = reason;
  calls_.shutDown();
  side_.shutDown();
}

bool Link::awaitConnection() {
  std::unique_lock lock(stateMutex_);
  changed_.wait(lock, [&] { return state_ != State::kInterrupted; });
  return state_ == State::kConnected;
}

void Link::readLastWords() {
  try {
    readAcknowledgements();
  } catch (const ConnectionError&) {
    // That is the lane's end, or the worker's leaving.
  }
}

void Link::awaitCall(uint64_t position) {
  // Polling keeps this off the path of every call, and a restore takes far longer.
  constexpr std::chrono::milliseconds kPoll{100};
  while (ring_.published() <= position) {
    presence_.keep(placement_);
    std::this_thread::sleep_for(kPoll);
  }
}

void Link::resume(Lanes lanes) {
  if (lanes.journaledCalls < ring_.acknowledged() ||
      lanes.journaledSide < sideLane_.acknowledged()) {
    throw Refusal("the lease was unprotected, since its journal had fallen behind");
  }
  if (lanes.journaledCalls > ring_.published() || lanes.journaledSide > sideLane_.head()) {
    throw ProtocolError("it has more than was sent");
  }
  if (!lanes.sameWorker) {
    ring_.acknowledge(lanes.journaledCalls);
    sideLane_.acknowledge(lanes.journaledSide);
  }
  notices_.restart(lanes.sameWorker ? notices_.taken() : 0);
  sideNotices_.restart(lanes.sameWorker ? sideNotices_.taken() : 0);
  epoll_ctl(poller_, EPOLL_CTL_DEL, calls_->descriptor(), nullptr);
  epoll_ctl(poller_, EPOLL_CTL_DEL, side_->descriptor(), nullptr);
  ring_.resume(std::move(lanes.calls), lanes.journaledCalls);
  sideLane_.resume(std::move(lanes.side), lanes.journaledSide);
  watch(poller_, EPOLL_CTL_ADD, calls_, EPOLLIN);
  watch(poller_, EPOLL_CTL_ADD, side_, EPOLLIN);
  relayed_ = lanes.relayed;
}

void Link::recover() {
  // A stream that kills every worker that replays it must not be replayed for ever.
  constexpr int kMostFruitlessRecoveries = 8;
  std::lock_guard reading(readMutex_);
  readLastWords();
  if (auto position = std::exchange(suspendedAt_, std::nullopt)) awaitCall(*position);
  Loss loss{std::exchange(loss_, Loss::Kind::kCut), relayed_, notices_.taken(),
            sideNotices_.taken()};
  try {
    Lanes lanes = findWorker(placement_, loss, presence_, [this] {
      listener_->onWorkerLost();
      placement_.attach.with("resume.calls", ring_.published())
          .with("resume.side", sideLane_.head());
    });
    presence_.end();
    if (!lanes.sameWorker) {
      fruitlessRecoveries_ = restored_.exchange(false) ? 0 : fruitlessRecoveries_ + 1;
      if (fruitlessRecoveries_ == kMostFruitlessRecoveries) {
        return lose(interruption_ + ", and so did each worker that tried to take over");
      }
    }
    resume(std::move(lanes));
  } catch (const std::runtime_error& error) {
    presence_.end();
    return lose(interruption_ + ", and cannot carry on: " + error.what());
  }
  std::lock_guard lock(stateMutex_);
  if (nodeId_ != placement_.nodeId) {
    say("left node " + nodeId_ + " (" + interruption_ + "); carrying on with node " +
        placement_.nodeId);
  }
  nodeId_ = placement_.nodeId;
  connection_++;
  if (state_ == State::kInterrupted) state_ = State::kConnected;
  changed_.notify_all();
}

void Link::receive() {
  // Beats are counted, not timed, so that a program that was stopped does not blame its worker.
  constexpr int kMissedBeatsLimit = kSilenceLimit / kHeartbeat;
  ring_.wakeSender();
  listener_->onSideLaneDue();
  readUnlessLed();
  readSideLane();
  for (int missedBeats = 0; missedBeats < kMissedBeatsLimit;) {
    epoll_event events[2];
    int count = epoll_wait(poller_, events, 2, std::chrono::milliseconds(kHeartbeat).count());
    if (count >= 0) missedBeats = count == 0 ? missedBeats + 1 : 0;
    for (const epoll_event& event : std::span(events, std::max(count, 0))) {
      if (event.data.fd == calls_->descriptor()) {
        readUnlessLed();
      } else {
        readSideLane();
      }
    }
  }
  loss_ = Loss::Kind::kSilence;
  throw ConnectionError("it was silent for " + std::to_string(kSilenceLimit.count()) + " s");
}

void Link::readUnlessLed() {
  if (std::unique_lock reading(readMutex_, std::try_to_lock); reading) {
    while ((readNotice() && notices_.hasBuffered()) || !calls_->watch()) {
    }
  } else {
    std::this_thread::yield();
  }
}

void Link::readSideLane() {
  do {
    readAcknowledgements();
  } while (!side_->watch());
}

void Link::readAcknowledgements() {
  while (std::optional<NoticeHeader> header = sideNotices_.next()) {
    if (header->notice == Notice::kFatal) throw ProtocolError(sideNotices_.readBody(*header));
    if (header->notice == Notice::kLeaving) {
      loss_ = Loss::Kind::kLeaving;
      if (header->value != 0) suspendedAt_ = header->subject;
      throw ConnectionError(header->value != 0 ? "the lease was suspended" : "it was moved");
    }
    if (header->notice != Notice::kAcknowledgement || header->length != 0) {
      throw ProtocolError("it sent an unknown notice on the second lane");
    }
    ring_.acknowledge(header->value);
    sideLane_.acknowledge(header->subject);
  }
}

void Link::closeInChild() {
  calls_->closeInChild();
  side_->closeInChild();
  presence_.end();
  close(std::exchange(poller_, -1));
}

}  // namespace yonder
