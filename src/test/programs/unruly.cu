// Does what a replay cannot repeat, or should not. Each word of input is a command, which it
// answers with a line such as "clock: cudaSuccess".
//   clock  reads the device's clock back
//   fault  writes to an illegal address
//   times  records two events 50 ms apart, unless it has, and prints the time between them
//   wait   waits for the device

#include <cuda_runtime.h>
#include <unistd.h>

#include <iostream>
#include <string>

__global__ void ReadClock(long long* now) { *now = clock64(); }

static cudaEvent_t Recorded() {
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  cudaEventRecord(event);
  cudaEventSynchronize(event);
  usleep(50000);
  return event;
}

static void PrintTimes() {
  static cudaEvent_t first = Recorded();
  static cudaEvent_t second = Recorded();
  float milliseconds = -1;
  cudaEventElapsedTime(&milliseconds, first, second);
  std::cout << milliseconds << std::endl;
}

int main() {
  long long* device = nullptr;
  cudaMalloc(&device, sizeof *device);
  for (std::string command; std::cin >> command;) {
    long long now = 0;
    if (command == "clock") {
      ReadClock<<<1, 1>>>(device);
      cudaMemcpy(&now, device, sizeof now, cudaMemcpyDeviceToHost);
    } else if (command == "fault") {
      ReadClock<<<1, 1>>>(nullptr);
    } else if (command == "times") {
      PrintTimes();
    }
    std::cout << command << ": " << cudaGetErrorName(cudaDeviceSynchronize()) << std::endl;
  }
}
