// Sums the squares of 1 to N on the device, through the CUDA runtime, and prints the sum.

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#define CHECK(call)                                                      \
  do {                                                                   \
    cudaError_t status = (call);                                         \
    if (status != cudaSuccess) {                                         \
      std::fprintf(stderr, "%s: %s\n", #call, cudaGetErrorName(status)); \
      std::exit(1);                                                      \
    }                                                                    \
  } while (0)

constexpr int kBlockSize = 128;

__global__ void SumSquares(const unsigned* values, int count, unsigned long long* sum) {
  __shared__ unsigned long long partial[kBlockSize];
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long value = index < count ? values[index] : 0;
  partial[threadIdx.x] = value * value;
  for (int stride = kBlockSize / 2; stride > 0; stride /= 2) {
    __syncthreads();
    if (threadIdx.x < stride) partial[threadIdx.x] += partial[threadIdx.x + stride];
  }
  if (threadIdx.x == 0) atomicAdd(sum, partial[0]);
}

int main(int, char** arguments) {
  int count = std::atoi(arguments[1]);
  std::vector<unsigned> values(count);
  std::iota(values.begin(), values.end(), 1U);

  unsigned* device_values = nullptr;
  unsigned long long* device_sum = nullptr;
  unsigned long long sum = 0;
  size_t bytes = values.size() * sizeof(unsigned);
  CHECK(cudaMalloc(&device_values, bytes));
  CHECK(cudaMalloc(&device_sum, sizeof sum));
  CHECK(cudaMemcpy(device_values, values.data(), bytes, cudaMemcpyHostToDevice));
  CHECK(cudaMemset(device_sum, 0, sizeof sum));
  SumSquares<<<(count + kBlockSize - 1) / kBlockSize, kBlockSize>>>(device_values, count,
                                                                    device_sum);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(&sum, device_sum, sizeof sum, cudaMemcpyDeviceToHost));
  CHECK(cudaFree(device_values));
  CHECK(cudaFree(device_sum));
  std::printf("%llu\n", sum);
}
