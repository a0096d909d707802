#include <cstdlib>

extern "C" __global__ void squares(int* out) { out[threadIdx.x] = threadIdx.x * threadIdx.x; }

extern "C" __global__ void add(int* to, int amount) { atomicAdd(to + blockIdx.y, amount); }

#ifdef ALLOCATES
extern "C" __global__ void allocate(void** out) { *out = malloc(8); }
#endif
