// Sends large buffers to the device and back, from and to each kind of host memory, and checks
// every byte. Usage: bulk_copies MEBIBYTES ROUNDS [cut]
//
// With "cut", one of the process's connections is broken at some moment of every round trip.

#include <sys/socket.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>
#include <thread>
#include <vector>

extern "C" {
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxSetCurrent(void* context);
int cuMemAlloc_v2(char** address, size_t bytes);
int cuMemAllocHost_v2(char** address, size_t bytes);
int cuMemFreeHost(void* address);
int cuMemHostRegister_v2(void* address, size_t bytes, unsigned flags);
int cuMemcpy(void* to, const void* from, size_t bytes);
int cuMemcpyAsync(void* to, const void* from, size_t bytes, void* stream);
int cuMemsetD8_v2(void* address, unsigned char value, size_t bytes);
int cuStreamSynchronize(void* stream);
}

#define CHECK(condition) Check((condition), #condition)

static void Check(bool holds, const char* what) {
  if (holds) return;
  std::printf("failed: %s\n", what);
  std::exit(1);
}

// A TCP peer gets a reset, and what was on its way is lost.
static void CutOne(unsigned chance) {
  std::this_thread::sleep_for(std::chrono::microseconds(chance % 20000));
  std::vector<int> connections;
  for (int descriptor = 3; descriptor < 256; descriptor++) {
    sockaddr_storage peer;
    socklen_t size = sizeof peer;
    if (getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &size) == 0) {
      connections.push_back(descriptor);
    }
  }
  if (connections.empty()) return;
  int connection = connections[chance % connections.size()];
  sockaddr nowhere{AF_UNSPEC, {}};
  if (connect(connection, &nowhere, sizeof nowhere) != 0) shutdown(connection, SHUT_RDWR);
}

int main(int count, char** arguments) {
  if (count < 3) {
    std::fprintf(stderr, "usage: bulk_copies MEBIBYTES ROUNDS [cut]\n");
    return 2;
  }
  size_t capacity = std::stoul(arguments[1]) << 20;
  void* context = nullptr;
  char* device = nullptr;
  char* pinned = nullptr;
  std::vector<char> pageable(capacity);
  std::vector<char> registered(capacity);
  CHECK(cuInit(0) == 0);
  CHECK(cuDevicePrimaryCtxRetain(&context, 0) == 0 && cuCtxSetCurrent(context) == 0);
  CHECK(cuMemAlloc_v2(&device, capacity) == 0);
  CHECK(cuMemHostRegister_v2(registered.data(), capacity, 0) == 0);

  std::mt19937_64 random(1);
  std::vector<uint64_t> noise(capacity / 8 + 1024);
  for (uint64_t& word : noise) word = random();
  for (int round = std::stoi(arguments[2]); round > 0; round--) {
    CHECK(cuMemAllocHost_v2(&pinned, capacity) == 0);
    char* kinds[] = {pageable.data(), pinned, registered.data()};
    for (int trip = 0; trip < 6; trip++) {
      bool isAsynchronous = trip >= 3;
      size_t offset = random() % 4096;
      size_t size = capacity - offset - random() % (capacity / 2);
      char* from = kinds[trip % 3] + offset;
      char* to = kinds[(trip + 1 + round % 2) % 3] + offset;
      const char* expected = reinterpret_cast<char*>(noise.data()) + random() % 4096;
      std::memcpy(from, expected, size);
      std::jthread cutter;
      if (count > 3) cutter = std::jthread(CutOne, random());

      CHECK((isAsynchronous ? cuMemcpyAsync(device, from, size, nullptr)
                            : cuMemcpy(device, from, size)) == 0);
      // The source is the program's again.
      if (!isAsynchronous || trip % 3 == 0) std::memset(from, 0, size);
      CHECK(cuMemcpyAsync(to, device, size, nullptr) == 0);
      // This comes after the copy, and must not show in it.
      CHECK(cuMemsetD8_v2(device, 0xff, size) == 0);
      CHECK(cuStreamSynchronize(nullptr) == 0);
      CHECK(std::memcmp(to, expected, size) == 0);
    }
    CHECK(cuMemFreeHost(pinned) == 0);
  }
  std::printf("all bytes are right\n");
}
