// Makes a call that Yonder lacks, twice, and prints its results and that of a later call.

#include <cstdio>

extern "C" {
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxSetCurrent(void* context);
int cuCtxSynchronize();
int cuGLInit();
}

int main() {
  void* context = nullptr;
  if (cuInit(0) != 0 || cuDevicePrimaryCtxRetain(&context, 0) != 0) return 1;
  if (cuCtxSetCurrent(context) != 0) return 1;
  std::printf("%d ", cuGLInit());
  std::printf("%d ", cuGLInit());
  std::printf("%d\n", cuCtxSynchronize());
}
