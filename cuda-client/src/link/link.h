#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "gateway/gateway.h"
#include "link/notice_reader.h"
#include "link/send_ring.h"
#include "link/side_lane.h"
#include "link/wire.h"

namespace yonder {

// The numbered stream to one worker, and what comes back.
//
// Frames are made under the caller's lock, which gives all threads one order. A thread that waits
// reads the connection itself, so that no other thread stands between it and its reply. The
// receiver thread reads when none does.
class Link {
 public:
  // Takes the notices about host memory and callbacks. It must never wait for the caller's lock.
  using Listener = std::function<void(const NoticeHeader&, NoticeReader&)>;

  struct Waiter {
    uint64_t sequence = 0;
    uint64_t end = 0;
    Reply reply;
    std::atomic<bool> done{false};
  };

  Link(Lanes lanes, std::string nodeId);
  void start(Listener listener);

  // Under the caller's lock. A frame that is only made travels with the next that is posted.
  template <class Frame>
  void make(const Frame& frame, uint16_t flags = 0) {
    size_t size = encodedSize(frame);
    if (size > kMaxPayloadBytes) throw std::length_error("its arguments are over 4 MiB");
    char* target = ring_.claim(size);
    encode(frame, target, size, flags, ++sequence_);
  }

  template <class Frame>
  void post(const Frame& frame) {
    make(frame);
    ring_.publishToSender();
  }

  template <class Frame>
  void request(const Frame& frame, Waiter& waiter) {
    make(frame, kAwaited);
    expect(waiter);
    ring_.publish();
  }

  uint64_t nextSequence() const { return sequence_ + 1; }
  uint64_t position() const { return ring_.head(); }

  // The rest is for any thread, without the caller's lock.

  void wait(Waiter& waiter);

  // What every call returns from now on: a fault, a posted call's failure, or the worker's loss.
  Result stickyError() const { return stickyError_.load(std::memory_order_acquire); }
  void noteResult(Result result);
  void lose(const std::string& reason);

  SideLane& sideLane() { return sideLane_; }
  uint64_t acknowledged() const { return ring_.acknowledged(); }
  uint64_t bytesSent() const { return ring_.sent() + sideLane_.sent(); }
  uint64_t bytesReceived() const { return notices_.received() + sideNotices_.received(); }
  bool isRelayed() const { return lanes_.relayed; }

  // In the child of a fork, whose copies of the sockets would keep the worker alive.
  void closeInChild();

 private:
  void expect(Waiter& waiter);
  void lead(const Waiter& waiter);
  void setReceiverListening(bool listening);
  bool readNotice();
  void complete(const NoticeHeader& header);
  void notePostedFailure(const NoticeHeader& header);
  bool stick(Result result);
  [[noreturn]] void receiveForever();

  template <class Work>
  void guarded(Work work);

  Lanes lanes_;
  std::string nodeId_;
  SendRing ring_;
  SideLane sideLane_;
  NoticeReader notices_;
  NoticeReader sideNotices_;
  Listener listener_;
  int poller_;
  uint64_t sequence_ = 0;
  std::atomic<Result> stickyError_{CUDA_SUCCESS};
  std::atomic<bool> lost_{false};
  std::mutex readMutex_;
  std::mutex waitersMutex_;
  std::condition_variable completed_;
  std::vector<Waiter*> waiters_;
};

}  // namespace yonder
