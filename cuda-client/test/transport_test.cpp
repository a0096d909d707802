#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "connection.h"
#include "property.h"
#include "transport/shared_memory.h"
#include "transport/striped.h"

namespace yonder {
namespace {

using namespace std::literals;
using Ends = std::array<std::unique_ptr<Connection>, 2>;

Ends plain() {
  test::Connection pair;
  return {std::make_unique<SocketConnection>(std::move(pair.near)),
          std::make_unique<SocketConnection>(std::move(pair.far))};
}

Ends striped() {
  constexpr int kStreams = 3;
  test::Connection main;
  auto pairs = std::make_shared<std::array<test::Connection, kStreams + 1>>();
  auto near = [pairs](int index) { return std::move((*pairs)[index].near); };
  auto far = [pairs](int index) { return std::move((*pairs)[index].far); };
  return {std::make_unique<StripedConnection>(std::move(main.near), kStreams, near),
          std::make_unique<StripedConnection>(std::move(main.far), kStreams, far)};
}

Ends stripedWithNoStreams() {
  test::Connection main;
  auto refuse = [](int) -> Socket { throw ConnectionError("refused"); };
  return {std::make_unique<StripedConnection>(std::move(main.near), 2, refuse),
          std::make_unique<StripedConnection>(std::move(main.far), 2, refuse)};
}

SharedFile ringFile(int seals = F_SEAL_SHRINK, uint64_t size = SharedRing::kFileBytes) {
  int file = memfd_create("ring", MFD_ALLOW_SEALING);
  EXPECT(ftruncate(file, static_cast<off_t>(size)) == 0 && fcntl(file, F_ADD_SEALS, seals) == 0);
  return SharedFile(file);
}

Ends sharedMemory() {
  test::Connection bells[2];
  SharedFile files[] = {ringFile(), ringFile()};
  auto ring = [&](int index, Socket& bell) {
    return std::make_unique<SharedRing>(files[index], std::move(bell));
  };
  return {std::make_unique<SharedMemoryConnection>(ring(0, bells[0].near), ring(1, bells[1].near)),
          std::make_unique<SharedMemoryConnection>(ring(1, bells[1].far), ring(0, bells[0].far))};
}

constexpr Ends (*kTransports[])() = {plain, striped, stripedWithNoStreams, sharedMemory};

// Reads as the receiver thread does, which sleeps on the descriptor.
std::string readWatching(Connection& connection, size_t size, size_t step) {
  std::string bytes(size, '\0');
  for (size_t got = 0; got < size;) {
    pollfd watched{connection.descriptor(), POLLIN, 0};
    if (connection.watch()) EXPECT(poll(&watched, 1, 60000) == 1);
    got += connection.readSome(&bytes[got], std::min(step, size - got));
  }
  return bytes;
}

PROPERTY(everyTransportCarriesBothDirectionsAtOnceInOrder, 3) {
  constexpr int kRepeats = 8;
  std::string bytes = chance.bytes(kBulkBytes + chance.below(3 << 20));
  size_t split = chance.below(1000);
  size_t step = 1000 + chance.size(2 << 20);
  for (auto connect : kTransports) {
    Ends ends = connect();
    auto send = [&](int end) {
      Bytes all = Bytes::ofAll(bytes);
      for (int left = kRepeats; left > 0; left--)
        ends[end]->write(all.first(split), all.after(split));
    };
    std::jthread out(send, 0);
    std::jthread back(send, 1);
    auto far = std::async(std::launch::async, [&] {
      std::string got(bytes.size(), '\0');
      bool right = true;
      for (int left = kRepeats; left > 0; left--) {
        ends[1]->readAll(got.data(), got.size());
        right &= got == bytes;
      }
      return right;
    });
    bool right = true;
    for (int left = kRepeats; left > 0; left--) {
      right &= readWatching(*ends[0], bytes.size(), step) == bytes;
    }
    EXPECT(far.get() && right);
  }
}

TEST(everyTransportGivesWhatWasWrittenBeforeItsPeerDiedAndThenEnds) {
  for (auto connect : kTransports) {
    Ends ends = connect();
    EXPECT(!ends[1]->awaitReadable(Clock::now() + 1ms));
    ends[0]->write({"a", 1}, {"b", 1});
    ends[0].reset();
    EXPECT_TEXT(readWatching(*ends[1], 2, 1), "ab");
    EXPECT_TEXT(test::thrownBy<ConnectionError>([&] { readWatching(*ends[1], 1, 1); }),
                "the connection was closed");
  }
}

TEST(shuttingDownWakesAWriterThatWaitsForRoom) {
  std::string bytes(64 << 20, 'x');
  for (auto connect : kTransports) {
    Ends ends = connect();
    auto failure = std::async(std::launch::async, [&] {
      return test::thrownBy<ConnectionError>([&] { ends[0]->write({}, Bytes::ofAll(bytes)); });
    });
    EXPECT(ends[1]->awaitReadable(Clock::now() + 1min));
    ends[0]->shutDown();
    EXPECT(failure.get() != "(nothing was thrown)");
  }
}

TEST(aPayloadThatIsNotMappedEndsTheProgramAndNotJustTheConnection) {
  Ends ends = plain();
  void* closed = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    close(STDERR_FILENO);
    test::thrownBy<ConnectionError>([&] { ends[0]->write({}, {closed, 4096}); });
    _exit(0);
  }
  int status = 0;
  EXPECT(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
  munmap(closed, 4096);
}

TEST(aRingThatCouldShrinkOrIsTooSmallIsRefused) {
  for (const SharedFile& file : {ringFile(0), ringFile(F_SEAL_SHRINK, 4096), SharedFile()}) {
    EXPECT_TEXT(test::thrownBy<ConnectionError>([&] { SharedRing(file, Socket(-1)); }),
                "its ring is not sealed at its size");
  }
}

PROPERTY(noCountersMakeARingReachOutsideItself, 20) {
  SharedFile file = ringFile();
  auto* counters = reinterpret_cast<uint64_t*>(file.map(nullptr, 0, 4096));
  counters[0] = counters[16] = chance.any() | 4 * SharedRing::kCapacity;
  counters[16] &= INT64_MAX;
  std::string bytes(2 * SharedRing::kCapacity, '\0');
  SharedRing reader(file, Socket(-1));
  SharedRing writer(file, Socket(-1));
  EXPECT_TEXT(test::thrownBy<ConnectionError>([&] { reader.readSome(bytes.data(), bytes.size()); }),
              "the shared ring is damaged");
  EXPECT_TEXT(test::thrownBy<ConnectionError>([&] { writer.put(Bytes::ofAll(bytes)); }),
              "the shared ring is damaged");
  munmap(counters, 4096);
}

TEST(strangersOnTheSocketForRingsAreNeitherTakenNorWaitedFor) {
  Message attach("attach");
  SharedMemoryOffer offer({{}, false}, attach);
  std::string name = "yonder-lane-" + attach.text("shm.socket");
  Socket silent = Socket::connectLocally(name);
  Socket guessing = Socket::connectLocally(name);
  Message("ring").with("key", "wrong").with("to", "client").write(guessing);
  EXPECT(test::thrownBy<ConnectionError>([&] {
           offer.take(Socket(-1), attach);
         }).starts_with("no connection came"));
}

TEST(insistingOnSharedMemoryFailsWithAWorkerThatKnowsNoTransports) {
  setenv("YONDER_TRANSPORT", "shm", 1);
  auto open = [](bool insist) {
    test::Connection pair;
    Message("attached").write(pair.far);
    return openLane(std::move(pair.near), {{}, false}, Message("attach").with("lane", 0), insist,
                    Clock::now() + 1min)
        .connection->description();
  };
  std::string refusal = test::thrownBy<Refusal>([&] { open(true); });
  std::string afterFailover = open(false);
  unsetenv("YONDER_TRANSPORT");
  EXPECT_TEXT(refusal, "the transport shm cannot be had: the node does not have it; upgrade it");
  EXPECT_TEXT(afterFailover, "tcp");
}

}  // namespace
}  // namespace yonder
