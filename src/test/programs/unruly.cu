// Does what a replay cannot repeat, or should not. Each word of input is a command, which it
// answers with a line such as "clock: cudaSuccess".
//   clock  reads the device's clock back
//   fault  writes to an illegal address
//   wait   waits for the device

#include <cuda_runtime.h>

#include <iostream>
#include <string>

__global__ void ReadClock(long long* now) { *now = clock64(); }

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
    }
    std::cout << command << ": " << cudaGetErrorName(cudaDeviceSynchronize()) << std::endl;
  }
}
