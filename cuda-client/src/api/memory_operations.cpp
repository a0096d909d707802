// Streams that write a word of memory, or wait for one. A program uses a word of host memory to
// signal with no call at all, so those need more than the sharing that other work gets.
#include "api/memory_operations.h"

#include <condition_variable>
#include <thread>

#include "api/entry.h"
#include "api/host_functions.h"
#include "base/messages.h"
#include "base/threads.h"
#include "driver_api.h"
#include "memory/place.h"

namespace yonder {
namespace {

bool isWait(const MemoryOperation& operation) {
  return operation.type == MemoryOperation::kWait32 || operation.type == MemoryOperation::kWait64;
}

uint64_t bytesOf(const MemoryOperation& operation) {
  switch (operation.type) {
    case MemoryOperation::kWait32:
    case MemoryOperation::kWrite32:
      return 4;
    case MemoryOperation::kWait64:
    case MemoryOperation::kWrite64:
      return 8;
    case MemoryOperation::kFlush:
    case MemoryOperation::kBarrier:
      return 0;
  }
  fail(CUDA_ERROR_INVALID_VALUE);
}

bool isOnHost(Session& session, const MemoryOperation& operation) {
  return bytesOf(operation) != 0 &&
         !Place::of(session, operation.address, bytesOf(operation)).isDevice;
}

// Sends the host's changes to the words that streams are waiting for. Thread-safe.
class Watcher {
 public:
  Watcher() {
    startThread("yonder-watcher", [this] { run(); });
  }

  // Returns what `stop` takes.
  uint64_t start(uint64_t address, uint64_t size) {
    std::lock_guard lock(mutex_);
    words_[++last_] = {address, size};
    due_.notify_one();
    return last_;
  }

  void stop(uint64_t watch) {
    std::lock_guard lock(mutex_);
    words_.erase(watch);
  }

 private:
  using Words = std::map<uint64_t, std::pair<uint64_t, uint64_t>>;

  void run() {
    constexpr auto kInterval = std::chrono::microseconds(100);
    while (true) {
      std::unique_lock lock(mutex_);
      due_.wait(lock, [&] { return !words_.empty(); });
      Words words = words_;
      lock.unlock();
      for (auto [watch, word] : words) {
        try {
          Call call(Needs::kInit);
          addressForWork(call, &static_cast<Stream&>(call.session.objects.at(0)), word.first,
                         word.second);
        } catch (const Failure&) {
          stop(watch);
        } catch (const std::exception&) {
          resultOfException("a stream's wait for host memory");
          stop(watch);
        }
      }
      std::this_thread::sleep_for(kInterval);
    }
  }

  std::mutex mutex_;
  std::condition_variable due_;
  Words words_;
  uint64_t last_ = 0;
};

void warnOfEarlyWord() {
  static bool warned = false;
  if (std::exchange(warned, true)) return;
  say("a graph waits for a word in shared pinned memory. It will not see what the host writes to "
      "registered or pageable memory or __managed__ variables after its launch: use "
      "--transport tcp if it must");
}

// A callback makes both sides exchange their changes, and later copies read their sources late.
void signalThroughHost(Call& call, Stream& stream, const MemoryOperation& operation) {
  if (!isWait(operation)) return runOnce(call, stream, [](void*) {}, nullptr);
  uint64_t watch = call.session.part<Watcher>().start(operation.address, bytesOf(operation));
  runOnce(
      call, stream, [](void* which) { Session::find()->part<Watcher>().stop(addressOf(which)); },
      pointerTo(watch));
}

void submit(Call& call, Handle handle, std::span<const MemoryOperation> operations) {
  Stream& stream = call.submitTo(handle);
  std::vector<MemoryOperation> sent =
      describeOperations(call, &stream, operations.data(), operations.size());
  if (stream.capture) {
    noteAwaitedWords(call.session, graphStateOf(call, stream.capture->graph).holdings, operations);
  }
  std::vector<MemoryOperation> shape = sent;
  for (MemoryOperation& operation : shape) operation.address = operation.value = 0;
  call.postIfAccepted(call.session.objects.at(0),
                      frames::yoMemoryOperations{stream.id, Bytes::ofAll(sent)},
                      frames::yoMemoryOperations{0, Bytes::ofAll(shape)});
}

Result submitOne(Handle stream, MemoryOperation::Type type, uint64_t address, uint64_t value,
                 uint32_t flags) {
  MemoryOperation operation{type, 0, address, value, flags, {}};
  return api::cuStreamBatchMemOp_v2(stream, 1, &operation, 0);
}

}  // namespace

std::vector<MemoryOperation> describeOperations(Call& call, const Stream* stream,
                                                const MemoryOperation* operations, uint32_t count) {
  constexpr uint32_t kMaxOperations = 256;
  require(operations != nullptr && count > 0 && count <= kMaxOperations);
  std::vector<MemoryOperation> described;
  for (const MemoryOperation& given : std::span(operations, count)) {
    uint64_t size = bytesOf(given);
    if (size == 0) {
      described.push_back({given.type, given.barrierFlags, 0, 0, 0, {}});
      continue;
    }
    require(given.address % size == 0 &&
            !Place::of(call.session, given.address, size).isPageable());
    uint64_t value = size == 4 ? static_cast<uint32_t>(given.value) : given.value;
    described.push_back(
        {given.type, 0, addressForWork(call, stream, given.address, size), value, given.flags, {}});
  }
  return described;
}

void noteAwaitedWords(Session& session, Holdings& holdings,
                      std::span<const MemoryOperation> operations) {
  for (const MemoryOperation& operation : operations) {
    if (isWait(operation) && isOnHost(session, operation)) {
      holdings.awaitedWords.emplace(operation.address, bytesOf(operation));
    }
  }
}

// No callback follows the wait inside a graph, so the word must travel after all that it announces.
void LaunchWatch::start(Session& session, const Holdings& holdings) {
  watches_ = std::make_unique<Watches>();
  for (auto [address, size] : holdings.awaitedWords) {
    // A node may since have been given another word, and this one freed.
    const Pinned* pinned = session.host.find(address);
    if (pinned == nullptr || pinned->freed || !pinned->inGraph) continue;
    uint64_t offset = pinned->offsetOf(address);
    if (size > pinned->size - offset) continue;
    if (pinned->shared && !session.host.exposed().empty()) warnOfEarlyWord();
    watches_->numbers.push_back(session.part<Watcher>().start(address, size));
    session.host.beginSignal(watches_->numbers.back(), pinned->address + offset, size);
  }
}

void LaunchWatch::handOver(Call& call, Stream& stream) {
  runOnce(
      call, stream, [](void* watches) { delete static_cast<Watches*>(watches); },
      watches_.release());
}

LaunchWatch::Watches::~Watches() {
  Session& session = *Session::find();
  for (uint64_t number : numbers) {
    session.part<Watcher>().stop(number);
    session.host.endSignal(number);
  }
}

namespace api {

// The batch is cut after each operation on host memory, since the next may wait for the answer.
Result cuStreamBatchMemOp_v2(Handle handle, uint32_t count, const MemoryOperation* operations,
                             uint32_t flags) {
  Call call(Needs::kInit);
  require(operations != nullptr && count > 0 && flags == 0);
  uint32_t first = 0;
  for (uint32_t index = 0; index < count; index++) {
    bool signals = !call.findStream(handle).capture && isOnHost(call.session, operations[index]);
    if (!signals && index + 1 < count) continue;
    submit(call, handle, {operations + first, operations + index + 1});
    if (signals) signalThroughHost(call, call.findStream(handle), operations[index]);
    first = index + 1;
  }
  return CUDA_SUCCESS;
}

Result cuStreamWaitValue32_v2(Handle stream, uint64_t address, uint32_t value, uint32_t flags) {
  return submitOne(stream, MemoryOperation::kWait32, address, value, flags);
}

Result cuStreamWaitValue64_v2(Handle stream, uint64_t address, uint64_t value, uint32_t flags) {
  return submitOne(stream, MemoryOperation::kWait64, address, value, flags);
}

Result cuStreamWriteValue32_v2(Handle stream, uint64_t address, uint32_t value, uint32_t flags) {
  return submitOne(stream, MemoryOperation::kWrite32, address, value, flags);
}

Result cuStreamWriteValue64_v2(Handle stream, uint64_t address, uint64_t value, uint32_t flags) {
  return submitOne(stream, MemoryOperation::kWrite64, address, value, flags);
}

}  // namespace api
}  // namespace yonder
