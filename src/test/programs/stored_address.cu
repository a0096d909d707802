// A kernel leaves the address of a __device__ variable in memory. For each line of input another
// kernel counts through that address, and the variable itself is printed.

#include <cuda_runtime.h>

#include <cstdio>

__device__ int counter;

__global__ void Remember(int** place) { *place = &counter; }

__global__ void Count(int** place) { ++**place; }

__global__ void Read(int* value) { *value = counter; }

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  int** place = nullptr;
  int* value = nullptr;
  cudaMalloc(&place, sizeof *place);
  cudaMalloc(&value, sizeof *value);
  Remember<<<1, 1>>>(place);
  for (char line[16]; std::fgets(line, sizeof line, stdin) != nullptr;) {
    int count = 0;
    Count<<<1, 1>>>(place);
    Read<<<1, 1>>>(value);
    cudaError_t result = cudaMemcpy(&count, value, sizeof count, cudaMemcpyDeviceToHost);
    std::printf("%d %s\n", count, cudaGetErrorName(result));
  }
}
