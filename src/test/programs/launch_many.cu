// Launches a kernel N times as a training loop would, with the calls that frameworks make around
// each launch, and prints how many ran. Usage: launch_many N

#include <cstdio>
#include <cstdlib>

__global__ void Count(int* launches) { ++*launches; }

int main(int, char** arguments) {
  int* launches = nullptr;
  cudaStream_t stream = nullptr;
  cudaMalloc(&launches, sizeof *launches);
  cudaStreamCreate(&stream);
  cudaMemsetAsync(launches, 0, sizeof *launches, stream);
  for (int left = std::atoi(arguments[1]); left > 0; left--) {
    int device = 0;
    cudaStreamCaptureStatus capture;
    cudaFuncAttributes attributes;
    cudaEvent_t event = nullptr;
    cudaGetDevice(&device);
    cudaStreamIsCapturing(stream, &capture);
    cudaFuncSetAttribute(Count, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024);
    cudaFuncGetAttributes(&attributes, Count);
    Count<<<1, 1, 0, stream>>>(launches);
    cudaEventCreate(&event);
    cudaEventRecord(event, stream);
    cudaEventDestroy(event);
  }
  int ran = 0;
  cudaMemcpy(&ran, launches, sizeof ran, cudaMemcpyDeviceToHost);
  std::printf("%d launches, %s\n", ran, cudaGetErrorName(cudaGetLastError()));
}
