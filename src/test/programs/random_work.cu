// Does work that a seed chooses, and checks every result against a model on the host. It prints
// "round N" as it goes, and its kernels print lines that begin with "thread".
//
//   random_work SEED ROUNDS   runs that many rounds at full speed
//   random_work SEED          runs with pauses, as far as it is told to, until its input ends:
//
//   go N    begin N more rounds at most, and then print "resting"
//   cut N   reset its connections: the first if N is 1, the others if 2, and all if 3

#include <cuda_runtime.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

#define CHECK(call) Check((call), #call, __LINE__)

using Word = unsigned;
using Words = std::vector<Word>;

constexpr int kThreads = 3;
constexpr int kBuffers = 4;
constexpr int kStepsPerRound = 6;
constexpr int kPollMicroseconds = 10000;
constexpr int kBlockSize = 8;
constexpr Word kWindow = 64;           // The words that one kernel works on.
constexpr Word kLargeCopy = 24576;     // Past the size at which copies take another path.
constexpr Word kLargeBuffer = 270000;  // Past the size at which allocations share a granule.

// Only kernels touch these, so no call tells a checkpoint that they exist.
__device__ Word tallies[kThreads];

__host__ __device__ Word Stirred(Word value, Word key) { return value * 1664525 + key; }

__global__ void Point(Word** table, int slot, Word* buffer) { table[slot] = buffer; }

__global__ void Stir(Word** table, int slot, Word offset, Word key) {
  Word* window = table[slot] + offset;
  for (Word i = threadIdx.x; i < kWindow; i += blockDim.x) window[i] = Stirred(window[i], key + i);
}

__global__ void Tally(int thread, Word* word, Word* mapped) {
  *word = tallies[thread] = Stirred(tallies[thread], *word + 1);
  if (mapped != nullptr) *mapped += *word;
}

__global__ void Say(int thread, Word number, const Word* word) {
  printf("thread %d, line %u: %08x\n", thread, number, *word);
}

static void Check(cudaError_t error, const char* call, int line) {
  if (error == cudaSuccess) return;
  std::printf("line %d: %s gave %s\n", line, call, cudaGetErrorName(error));
  _exit(1);
}

// One thread's streams and memory. Its work is ordered by events, so the model can be sequential.
class Player {
 public:
  Player(int index, unsigned long long seed) : index_(index), random_(seed * kThreads + index) {
    for (cudaStream_t& stream : streams_) {
      CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    }
    CHECK(cudaEventCreate(&event_));
    CHECK(cudaMalloc(&table_, kBuffers * sizeof(Word*)));
    CHECK(cudaMallocHost(&pinned_, kLargeCopy * sizeof(Word)));
    CHECK(cudaMallocHost(&forCallback_, kWindow * sizeof(Word)));
    CHECK(cudaHostAlloc(&mapped_, sizeof(Word), cudaHostAllocMapped));
    *mapped_ = 0;
    for (int slot = 0; slot < kBuffers; slot++) Allocate(slot);
    Capture();
  }

  void PlayRound(bool pausing) {
    round_++;
    for (int step = 0; step < kStepsPerRound; step++) {
      Step();
      Word pause = Below(4) == 0 ? Below(10000) : 0;
      if (pausing && pause > 0) usleep(pause);
    }
    Wait();
    Expect("the count of callbacks", 0, callbacksRun_, callbacksLaunched_);
    Expect("mapped memory", 0, *mapped_, mappedModel_);
  }

  Word Finish() {
    Word digest = tally_;
    for (Buffer& buffer : buffers_) {
      DownloadPageable(Whole(buffer));
      for (Word word : buffer.model) digest = Stirred(digest, word);
    }
    return digest;
  }

 private:
  struct Buffer {
    Word* device = nullptr;
    Words model;
  };

  struct Range {
    Word* device;
    Word* model;
    Word count;
    size_t bytes() const { return count * sizeof(Word); }
  };

  struct Callback {
    Player* player;
    Word number;
    Words expected;
  };

  void Step() {
    int slot = Below(kBuffers);
    Range range = Part(slot, 1 + Below(Below(16) == 0 ? kLargeCopy : 4 * kWindow));
    switch (Below(18)) {
      case 0:
        return UploadPageable(range);
      case 1:
        return UploadPinned(range);
      case 2:
        return DownloadPageable(range);
      case 3:
        return DownloadPinned(range);
      case 4:
        return Fill(range);
      case 5:
        return Copy(Part((slot + 1) % kBuffers, range.count), range);
      case 6:
      case 7:
        return CheckInCallback(Part(slot, kWindow));
      case 8:
      case 9:
        return AddToTally(range);
      case 10:
        return LaunchGraph();
      case 11:
        return SwitchStreams();
      case 12:
        return StirInBothStreams(slot);
      case 13:
        return Replace(slot);
      case 14:
      case 15:
        return Print(range);
      default:
        return StirAnywhere(slot, streams_[0]);
    }
  }

  void Replace(int slot) {
    Wait();
    switch (Below(6)) {
      case 0:
        DownloadPageable(Whole(buffers_[slot]));
        CHECK(cudaFree(buffers_[slot].device));
        return Allocate(slot);
      case 1:
        CHECK(cudaStreamDestroy(streams_[0]));
        return CHECK(cudaStreamCreateWithFlags(&streams_[0], cudaStreamNonBlocking));
      case 2:
        CHECK(cudaEventDestroy(event_));
        return CHECK(cudaEventCreate(&event_));
      case 3:
        CHECK(cudaFreeHost(pinned_));
        return CHECK(cudaMallocHost(&pinned_, kLargeCopy * sizeof(Word)));
      case 4:
        CHECK(cudaGraphExecDestroy(graph_));
        return Capture();
      default:
        return CHECK(cudaStreamSynchronize(streams_[1]));
    }
  }

  void Allocate(int slot) {
    Buffer& buffer = buffers_[slot];
    buffer.model.resize((Below(24) == 0 ? kLargeBuffer : kLargeCopy) + Below(kLargeCopy));
    CHECK(cudaMalloc(&buffer.device, buffer.model.size() * sizeof(Word)));
    Fill(Whole(buffer));
    if (Below(2) == 0) {
      Point<<<1, 1, 0, streams_[0]>>>(table_, slot, buffer.device);
    } else {
      CopyAsync(table_ + slot, &buffer.device, sizeof(Word*));
    }
  }

  // The graph finds its buffers through the table, so it outlives them.
  void Capture() {
    cudaGraph_t graph = nullptr;
    graphKey_ = Any();
    CHECK(cudaStreamBeginCapture(streams_[0], cudaStreamCaptureModeRelaxed));
    for (int slot = 0; slot < kBuffers; slot++) {
      Stir<<<1, kBlockSize, 0, streams_[0]>>>(table_, slot, 0, graphKey_);
    }
    CHECK(cudaStreamEndCapture(streams_[0], &graph));
    CHECK(cudaGraphInstantiateWithFlags(&graph_, graph, 0));
    CHECK(cudaGraphDestroy(graph));
  }

  void LaunchGraph() {
    CHECK(cudaGraphLaunch(graph_, streams_[0]));
    for (int slot = 0; slot < kBuffers; slot++) StirModel(slot, 0, graphKey_);
  }

  void StirAnywhere(int slot, cudaStream_t stream) {
    Word offset = Offset(slot, kWindow);
    Word key = Any();
    Stir<<<1, kBlockSize, 0, stream>>>(table_, slot, offset, key);
    CHECK(cudaGetLastError());
    StirModel(slot, offset, key);
  }

  void StirModel(int slot, Word offset, Word key) {
    Word* window = buffers_[slot].model.data() + offset;
    for (Word i = 0; i < kWindow; i++) window[i] = Stirred(window[i], key + i);
  }

  void StirInBothStreams(int slot) {
    SwitchStreams();
    StirAnywhere(slot, streams_[0]);
    StirAnywhere((slot + 1) % kBuffers, streams_[1]);
    SwitchStreams();
  }

  void SwitchStreams() {
    CHECK(cudaEventRecord(event_, streams_[0]));
    CHECK(cudaStreamWaitEvent(streams_[1], event_));
    std::swap(streams_[0], streams_[1]);
  }

  void AddToTally(Range range) {
    Word* mapped = Below(2) == 0 ? mapped_ : nullptr;
    Tally<<<1, 1, 0, streams_[0]>>>(index_, range.device, mapped);
    *range.model = tally_ = Stirred(tally_, *range.model + 1);
    if (mapped != nullptr) mappedModel_ += tally_;
  }

  void Print(Range range) { Say<<<1, 1, 0, streams_[0]>>>(index_, ++lines_, range.device); }

  void Fill(Range range) {
    Word byte = Below(256);
    CHECK(cudaMemsetAsync(range.device, byte, range.bytes(), streams_[0]));
    std::fill_n(range.model, range.count, byte * 0x01010101);
  }

  void Copy(Range to, Range from) {
    CopyAsync(to.device, from.device, from.bytes());
    std::copy_n(from.model, from.count, to.model);
  }

  void UploadPageable(Range range) {
    std::generate_n(range.model, range.count, [this] { return Any(); });
    Words words(range.model, range.model + range.count);
    CopyAsync(range.device, words.data(), range.bytes());
  }

  // The buffer is used again as soon as any kind of wait says that it may be.
  void UploadPinned(Range range) {
    for (Word i = 0; i < range.count; i++) pinned_[i] = range.model[i] = Any();
    CopyAsync(range.device, pinned_, range.bytes());
    Wait();
  }

  void DownloadPageable(Range range) {
    Words words(range.count);
    CopyAsync(words.data(), range.device, range.bytes());
    CHECK(cudaStreamSynchronize(streams_[0]));
    ExpectWords("a pageable copy", words.data(), range.model, range.count);
  }

  void DownloadPinned(Range range) {
    CopyAsync(pinned_, range.device, range.bytes());
    Wait();
    ExpectWords("a pinned copy", pinned_, range.model, range.count);
  }

  void CheckInCallback(Range range) {
    CopyAsync(forCallback_, range.device, range.bytes());
    auto* callback =
        new Callback{this, ++callbacksLaunched_, Words(range.model, range.model + range.count)};
    CHECK(cudaLaunchHostFunc(streams_[0], RunCallback, callback));
  }

  // A callback is never freed, so that running it twice is reported and is not a crash.
  static void RunCallback(void* data) {
    Callback& callback = *static_cast<Callback*>(data);
    Player& player = *callback.player;
    player.Expect("a callback's turn", 0, ++player.callbacksRun_, callback.number);
    player.ExpectWords("a callback's copy", player.forCallback_, callback.expected.data(), kWindow);
  }

  void Wait() {
    cudaError_t state = cudaSuccess;
    CHECK(cudaEventRecord(event_, streams_[0]));
    switch (Below(4)) {
      case 0:
        return CHECK(cudaStreamSynchronize(streams_[0]));
      case 1:
        return CHECK(cudaEventSynchronize(event_));
      case 2:
        while ((state = cudaEventQuery(event_)) == cudaErrorNotReady) usleep(kPollMicroseconds);
        return CHECK(state);
      default:
        while ((state = cudaStreamQuery(streams_[0])) == cudaErrorNotReady)
          usleep(kPollMicroseconds);
        return CHECK(state);
    }
  }

  void CopyAsync(void* to, const void* from, size_t bytes) {
    CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, streams_[0]));
  }

  void ExpectWords(const char* what, const Word* actual, const Word* expected, Word count) const {
    for (Word i = 0; i < count; i++) Expect(what, i, actual[i], expected[i]);
  }

  void Expect(const char* what, Word word, Word actual, Word expected) const {
    if (actual == expected) return;
    std::printf("thread %d, in its round %d: word %u of %s is %u, and should be %u\n", index_,
                round_.load(), word, what, actual, expected);
    _exit(1);
  }

  static Range Whole(Buffer& buffer) {
    return {buffer.device, buffer.model.data(), Word(buffer.model.size())};
  }

  Range Part(int slot, Word count) {
    Word offset = Offset(slot, count);
    return {buffers_[slot].device + offset, buffers_[slot].model.data() + offset, count};
  }

  // Mostly near the start, so that steps build on each other and an error is soon read.
  Word Offset(int slot, Word count) {
    Word room = buffers_[slot].model.size() - count + 1;
    return Below(Below(8) == 0 ? room : std::min(room, 2 * kWindow));
  }

  Word Any() { return random_(); }
  Word Below(Word limit) { return Any() % limit; }

  const int index_;
  std::mt19937_64 random_;
  std::atomic<int> round_{0};
  cudaStream_t streams_[2];  // The first is the one in use.
  cudaEvent_t event_;
  cudaGraphExec_t graph_;
  Word graphKey_;
  Buffer buffers_[kBuffers];
  Word** table_;
  Word* pinned_;
  Word* forCallback_;
  Word* mapped_;
  Word mappedModel_ = 0;
  Word tally_ = 0;
  Word lines_ = 0;
  Word callbacksLaunched_ = 0;
  std::atomic<Word> callbacksRun_{0};
};

// Keeps the threads in step, and has them agree on whether there is another round.
class Rounds {
 public:
  explicit Rounds(int limit) : limit_(limit) {}

  void Stop() {
    limit_ = 0;
    Allow(INT_MAX);
  }

  void Allow(int rounds) {
    std::lock_guard<std::mutex> lock(mutex_);
    allowed_ = rounds;
    changed_.notify_all();
  }

  bool Next() {
    std::unique_lock<std::mutex> lock(mutex_);
    int round = begun_;
    if (++arrived_ == kThreads) {
      if (round > 0) std::printf("round %d\n", round);
      if (allowed_ == 0) std::printf("resting\n");
      changed_.wait(lock, [&] { return allowed_ > 0; });
      allowed_--;
      arrived_ = 0;
      more_ = begun_++ < limit_;
      changed_.notify_all();
    }
    changed_.wait(lock, [&] { return begun_ > round; });
    return more_;
  }

 private:
  std::atomic<int> limit_;
  std::mutex mutex_;
  std::condition_variable changed_;
  int arrived_ = 0;
  int begun_ = 0;
  bool more_ = true;
  int allowed_ = 0;
};

// As a network would: the peer gets a reset, and what was on its way in either direction is lost.
// The Unix sockets of shared memory can only be shut down.
static void Cut(int which) {
  constexpr int kDescriptors = 256;
  std::vector<int> connections;
  for (int descriptor = STDERR_FILENO + 1; descriptor < kDescriptors; descriptor++) {
    sockaddr_storage peer;
    socklen_t size = sizeof peer;
    if (getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &size) == 0) {
      connections.push_back(descriptor);
    }
  }
  int count = 0;
  for (int connection : connections) {
    if ((which & (connection == connections[0] ? 1 : 2)) == 0) continue;
    sockaddr nowhere{AF_UNSPEC};
    if (connect(connection, &nowhere, sizeof nowhere) != 0) shutdown(connection, SHUT_RDWR);
    count++;
  }
  std::printf("cut %d\n", count);
}

static void Obey(Rounds& rounds) {
  int number = 0;
  for (std::string word; std::cin >> word >> number;) {
    word == "cut" ? Cut(number) : rounds.Allow(number);
  }
  rounds.Stop();
}

int main(int count, char** arguments) {
  if (count < 2) {
    std::fprintf(stderr, "usage: random_work SEED [ROUNDS]\n");
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  unsigned long long seed = std::strtoull(arguments[1], nullptr, 10);
  Rounds rounds(count > 2 ? std::atoi(arguments[2]) : INT_MAX);
  if (count > 2) rounds.Allow(INT_MAX);
  std::atomic<Word> digest{0};
  std::vector<std::thread> threads;
  for (int index = 0; index < kThreads; index++) {
    threads.emplace_back([&, index] {
      Player player(index, seed);
      while (rounds.Next()) player.PlayRound(count == 2);
      digest += player.Finish();
    });
  }
  if (count == 2) Obey(rounds);
  for (std::thread& thread : threads) thread.join();
  CHECK(cudaDeviceSynchronize());
  std::printf("all results are right; digest %08x\n", digest.load());
}
