#include <cstdio>

extern "C" __global__ void squares(int* out) { out[threadIdx.x] = threadIdx.x * threadIdx.x; }

extern "C" __global__ void add(int* to, int amount) { atomicAdd(to + blockIdx.y, amount); }

#ifdef PRINTS
extern "C" __global__ void greet() { printf("hello\n"); }
#endif
