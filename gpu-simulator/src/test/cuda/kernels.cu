// CompiledKernelsTest does the same computations in Java.
#include <cassert>
#include <cstdint>

#define KERNEL extern "C" __global__ void

constexpr unsigned kWholeWarp = ~0u;

__device__ int id() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL saxpy(int count, float a, const float* __restrict__ x, float* y) {
  if (id() < count) y[id()] = fmaf(a, x[id()], y[id()]);
}

KERNEL integers(const int64_t* in, int64_t* out) {
  int64_t a = in[blockIdx.x], b = in[threadIdx.x];
  uint64_t ua = a, ub = b;
  int x = a, y = b, divisor = (y & ~3) | 2;
  unsigned ux = x;
  out += 20 * id();
  *out++ = ua * ub + ua - ub;
  *out++ = a / (b | 1);
  *out++ = ua % (ub | 1);
  *out++ = x / divisor;
  *out++ = x % divisor;
  *out++ = int(ux / 7);
  *out++ = __mul64hi(a, b);
  *out++ = __umul64hi(ua, ub);
  *out++ = (__int128(a) * b - b) >> 37;
  *out++ = (x >> (y & 31)) ^ int(ux >> (y & 31)) ^ int64_t(ua << (b & 63));
  *out++ = int(__funnelshift_l(ux, ux, y));
  *out++ = __popcll(a) + 100 * __clz(y);
  *out++ = __ffs(x);
  *out++ = int(__brev(x));
  *out++ = int(__byte_perm(x, 0, 0x0123));
  *out++ = int8_t(x) * int16_t(y) + int(ux >> 9 & 0x3F);
  *out++ = min(x, y) ^ int64_t(max(ua, ub));
  *out++ = int(ux << 5) >> 20;
  *out++ = __float_as_int(float(a));
  *out++ = __double_as_longlong(double(ua));
}

template <class Real>
__device__ void evaluate(Real x, Real* out) {
  out += 14 * id();
  *out++ = sqrt(x);
  *out++ = rsqrt(x);
  *out++ = 3 / x;
  *out++ = exp(-x);
  *out++ = log(x);
  *out++ = sin(x);
  *out++ = cos(x);
  *out++ = tanh(x);
  *out++ = pow(x, Real(1.5));
  *out++ = atan2(x, Real(2));
  *out++ = cbrt(x);
  *out++ = fmod(x, Real(0.75));
  *out++ = floor(-x) + ceil(x / 2) + round(x);
  *out++ = int64_t(-x);
}

KERNEL maths(const double* in, float* singles, double* doubles) {
  evaluate(float(in[id()]), singles);
  evaluate(in[id()], doubles);
}

KERNEL multiply(const int* a, const int* b, int* out, int size) {
  __shared__ int left[8][8], right[8][8];
  int x = threadIdx.x, y = threadIdx.y;
  int row = blockIdx.y * 8 + y, column = blockIdx.x * 8 + x, sum = 0;
  for (int tile = 0; tile < size; tile += 8) {
    left[y][x] = a[row * size + tile + x];
    right[y][x] = b[(tile + y) * size + column];
    __syncthreads();
    for (int k = 0; k < 8; k++) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  out[row * size + column] = sum;
}

KERNEL reduce(const int* in, int* out) {
  extern __shared__ int partial[];
  int t = threadIdx.x;
  partial[t] = in[id()];
  int positive = __syncthreads_count(partial[t] > 0);
  for (int stride = blockDim.x / 2; stride > 32; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    __syncthreads();
  }
  if (t >= 32) return;
  volatile int* last = partial;
  for (int stride = 32; stride > 0; stride /= 2) last[t] = last[t] + last[t + stride];
  if (t == 0) {
    atomicAdd(out, last[0]);
    atomicAdd(out + 1, positive);
  }
}

KERNEL warps(int* out) {
  int t = threadIdx.x, sum = t;
  for (int mask = 16; mask > 0; mask /= 2) sum += __shfl_xor_sync(kWholeWarp, sum, mask);
  out += 8 * t;
  *out++ = sum;
  *out++ = __shfl_up_sync(kWholeWarp, t, 3, 8);
  *out++ = __shfl_down_sync(kWholeWarp, double(t), 2);
  *out++ = __shfl_sync(kWholeWarp, t, 5, 16);
  *out++ = __ballot_sync(kWholeWarp, t % 3 == 0);
  *out++ = __all_sync(kWholeWarp, t < 40) + 2 * __any_sync(kWholeWarp, t == 50);
  *out++ = __match_any_sync(kWholeWarp, t / 4);
  __syncwarp();
  if (t % 2) *out = __activemask();
}

struct Totals {
  int sum, least, greatest;
  unsigned wrapped, bits;
  int lock, guarded;
  float halves;
  double quarters;
  unsigned long long wide;
};

KERNEL atomics(Totals* totals) {
  __shared__ int sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, id());
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(&totals->sum, sum);
  atomicMin(&totals->least, -id());
  atomicMax(&totals->greatest, id());
  atomicInc(&totals->wrapped, 6);
  atomicOr(&totals->bits, id());
  atomicAdd(&totals->halves, 0.5f);
  atomicAdd(&totals->quarters, 0.25);
  atomicAdd(&totals->wide, 1ull << 32);
  while (atomicCAS(&totals->lock, 0, 1) != 0) __nanosleep(10);
  volatile int* guarded = &totals->guarded;
  *guarded = *guarded + 1;
  __threadfence();
  atomicExch(&totals->lock, 0);
}

struct Job {
  int base;
  double scale;
  signed char offsets[3];
  int* out;
};

__device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__device__ __noinline__ int twice(int n) { return 2 * n; }

__device__ int (*choices[2])(int) = {fibonacci, twice};

__device__ __noinline__ Job advanced(Job job, int t) {
  job.base += t + job.offsets[t % 3];
  job.scale *= t + 1;
  return job;
}

__device__ __noinline__ void sort(int* values, int count) {
  for (int i = 1; i < count; i++) {
    for (int j = i; j > 0 && values[j] < values[j - 1]; j--) {
      int larger = values[j - 1];
      values[j - 1] = values[j];
      values[j] = larger;
    }
  }
}

__device__ __noinline__ void put(int* anywhere, int value) { *anywhere = value; }

KERNEL calls(Job job) {
  __shared__ int cells[12];
  int t = threadIdx.x, own[10];
  int* out = job.out + 4 * t;
  out[0] = choices[t % 2](t);
  Job next = advanced(job, t);
  out[1] = next.base + int(next.scale);
  for (int i = 0; i < 10; i++) own[i] = (i * 7 + t) % 11;
  sort(own, 10);
  out[2] = own[t % 10];
  put(cells + t, t + 1);
  put(out + 3, cells[t]);
}

struct __attribute__((packed)) Packed {
  char tag;
  int* pointer;
};

__device__ int table[5] = {1, -2, 3};
__device__ int* second = table + 1;
__device__ Packed packed = {1, table + 2};
__device__ double factor = 2.5;
__constant__ int weights[2] = {10, 20};

KERNEL globals() {
  table[3] = table[0] * weights[0] + *second * weights[1] + *packed.pointer;
  table[4] = factor * weights[0];
}

KERNEL vectors(int4* data) {
  int4 v = data[id()];
  data[id()] = make_int4(v.w, v.z, v.y, v.x);
}

KERNEL sleeps(int64_t* out) {
  int64_t before, after, ticks = clock64();
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(before));
  __nanosleep(5000);
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(after));
  out[0] = after - before;
  out[1] = clock64() - ticks;
}

KERNEL asserts(int limit) { assert(id() < limit); }
