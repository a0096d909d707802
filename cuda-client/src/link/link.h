#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "gateway/gateway.h"
#include "link/notice_reader.h"
#include "link/recovery.h"
#include "link/send_ring.h"
#include "link/side_lane.h"
#include "link/wire.h"

namespace yonder {

// The numbered stream to a worker, and what comes back. It outlives its connections. With a
// journal it outlives the worker: another replays the journal, and is sent the rest.
//
// Frames are made under the caller's lock, which gives all threads one order. A thread that waits
// reads the connection itself, so that no other thread stands between it and its reply. The
// receiver thread reads when none does, and it alone recovers.
class Link {
 public:
  // Deals with host memory and callbacks. It must never wait for the caller's lock, or write.
  struct Listener {
    virtual ~Listener() = default;
    // Returns the part of the body that a replay needs.
    virtual std::string onNotice(const NoticeHeader& header, NoticeReader& reader) = 0;
    // The worker is gone. Once this returns, none of its requests may be answered.
    virtual void onWorkerLost() = 0;
    // The second lane has frames that should be sent now.
    virtual void onSideLaneDue() = 0;
  };

  struct Waiter {
    uint64_t sequence = 0;
    uint64_t end = 0;
    Reply reply;
    std::atomic<bool> done{false};
  };

  Link(Placement placement, Lanes lanes);
  void start(Listener& listener);

  // Under the caller's lock. A frame that is only made travels with the next that is posted.
  template <class Frame>
  void make(const Frame& frame, uint16_t flags = 0) {
    size_t size = encodedSize(frame);
    if (size > kMaxPayloadBytes) throw std::length_error("its arguments are over 4 MiB");
    char* target = ring_.claim(size);
    encode(frame, target, size, flags, ++sequence_);
  }

  template <class Frame>
  void make(const WithPayload<Frame>& bulk) {
    size_t front = encodedSize(bulk);
    size_t size = front + wire::tailSize(bulk.payload);
    char* target = ring_.claim(size);
    std::memset(target + size - 8, 0, 8);
    encode(bulk, target, size, 0, ++sequence_);
    std::memcpy(target + front - 8, &bulk.payload.size, 8);
    ring_.putPayload(ring_.head() - size + front, bulk.payload, bulk.source);
  }

  // Ends the loans of the frames between two positions, whether or not the worker has taken them.
  void recall(uint64_t from, uint64_t to) { ring_.recall(from, to); }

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

  // For a reply that no thread waits for. The waiter must stay until it is done, and retired.
  template <class Frame>
  void subscribe(const Frame& frame, Waiter& waiter) {
    make(frame, kAwaited);
    expect(waiter);
    ring_.publishToSender();
  }

  void retire(Waiter& waiter) {
    std::lock_guard lock(stateMutex_);
    std::erase(waiters_, &waiter);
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
  void flushSideLane();
  // Lets the lease end at once, where a connection that merely closes is waited for.
  void sayGoodbye();

  uint64_t acknowledged() const { return ring_.acknowledged(); }
  uint64_t bytesSent() const { return ring_.sent() + sideLane_.sent(); }
  uint64_t bytesReceived() const { return notices_.received() + sideNotices_.received(); }
  bool isConnected() const { return state_ == State::kConnected; }
  bool isJournaled() const { return journaled_; }
  std::string transport() const { return calls_.description(); }
  bool sharesMemory() const { return calls_.sharesMemory(); }
  bool isRelayed() const { return relayed_; }

  // In the child of a fork, whose copies of the sockets would keep the worker alive.
  void closeInChild();

 private:
  enum class State { kConnected, kInterrupted, kLost };

  void expect(Waiter& waiter);
  void lead(const Waiter& waiter);
  void setReceiverListening(bool listening);
  bool readNotice();
  void complete(const NoticeHeader& header);
  void notePostedFailure(const NoticeHeader& header);
  bool stick(Result result);
  [[noreturn]] void receive();
  void readUnlessLed();
  void readSideLane();
  void readAcknowledgements();
  void interrupt(uint64_t connection, const std::string& reason);
  void recover();
  void readLastWords();
  void awaitCall(uint64_t position);
  void resume(Lanes lanes);
  bool awaitConnection();

  template <class Work>
  void guarded(Work work);

  const Placement firstPlacement_;
  std::optional<Socket> farewell_;
  // The receiver thread's, once it has started.
  Placement placement_;
  int fruitlessRecoveries_ = 0;
  Loss::Kind loss_ = Loss::Kind::kCut;
  // The length of the first lane when the lease was suspended, if it was.
  std::optional<uint64_t> suspendedAt_;
  Presence presence_;

  const bool journaled_;
  std::atomic<bool> relayed_;
  Lane calls_;
  Lane side_;
  SendRing ring_;
  SideLane sideLane_;
  Listener* listener_ = nullptr;
  int poller_;
  uint64_t sequence_ = 0;
  std::atomic<Result> stickyError_{CUDA_SUCCESS};

  std::mutex readMutex_;
  NoticeReader notices_;
  NoticeReader sideNotices_;

  std::atomic<bool> restored_{true};

  std::mutex stateMutex_;
  std::condition_variable changed_;
  std::atomic<State> state_{State::kConnected};
  // Counts connections, so that a failure of an old one is not taken for the new one's.
  std::atomic<uint64_t> connection_{0};
  std::string nodeId_;
  std::string interruption_;
  std::vector<Waiter*> waiters_;
};

}  // namespace yonder
