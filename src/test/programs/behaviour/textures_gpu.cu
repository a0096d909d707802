// Kernels that read textures and write surfaces.

#include "arrays.h"

constexpr int kWidth = 20;
constexpr int kHeight = 15;
constexpr size_t kRow = kWidth * sizeof(int);

__global__ void FetchAll(int* to, cudaTextureObject_t texture) {
  to[threadIdx.x] = tex1Dfetch<int>(texture, threadIdx.x);
}

__global__ void SampleAll(int* to, const cudaTextureObject_t* texture) {
  to[threadIdx.x] = tex2D<int>(*texture, threadIdx.x % kWidth, threadIdx.x / kWidth);
}

__global__ void SampleRed(float* to, cudaTextureObject_t texture) {
  *to = tex2D<float4>(texture, 6, 6).x;
}

__global__ void WriteAll(cudaSurfaceObject_t surface, int first) {
  int i = threadIdx.x;
  surf2Dwrite(first + i, surface, i % kWidth * sizeof(int), i / kWidth);
}

cudaTextureObject_t TextureOf(const cudaResourceDesc& resource,
                              cudaTextureReadMode mode = cudaReadModeElementType) {
  cudaTextureDesc sampler{};
  sampler.readMode = mode;
  cudaTextureObject_t texture = 0;
  CHECK(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  return texture;
}

CASE(TextureReadsWhatASurfaceWrote) {
  cudaResourceDesc resource{};
  cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  CHECK(cudaMallocArray(&resource.res.array.array, &format, kWidth, kHeight,
                        cudaArraySurfaceLoadStore));
  cudaTextureObject_t gone = TextureOf(resource), texture = TextureOf(resource);
  cudaSurfaceObject_t surface = 0;
  CHECK(cudaCreateSurfaceObject(&surface, &resource));
  CHECK(cudaDestroyTextureObject(gone));
  Device<cudaTextureObject_t> stored(1);
  Device<> result;
  CHECK(cudaMemcpy(stored, &texture, sizeof texture, cudaMemcpyHostToDevice));
  for (int first : {5, 50}) {
    WriteAll<<<1, kCount>>>(surface, first);
    Middle();
    SampleAll<<<1, kCount>>>(result, stored);
    EXPECT_RAMP(result.Read().data(), kCount, first);
  }
  CHECK(cudaDestroySurfaceObject(surface));
  CHECK(cudaDestroyTextureObject(texture));
  CHECK(cudaFreeArray(resource.res.array.array));
}

CASE(TextureOverManagedMemory) {
  int* values = nullptr;
  CHECK(cudaMallocManaged(&values, kBytes));
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {values, cudaCreateChannelDesc<int>(), kBytes};
  cudaTextureObject_t texture = TextureOf(resource);
  Device<> result;
  for (int first : {3, 30}) {
    SetRamp(values, kCount, first);
    FetchAll<<<1, kCount>>>(result, texture);
    EXPECT_RAMP(result.Read().data(), kCount, first);
  }
  CHECK(cudaDestroyTextureObject(texture));
  CHECK(cudaFree(values));
}

CASE(TextureIsLargerThanItsAllocation) {
  Device<> values, result;
  WriteRamp<<<1, 32>>>(values, kCount, 6);
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {values, cudaCreateChannelDesc<int>(), 2 * kBytes};
  cudaTextureObject_t texture = TextureOf(resource);
  FetchAll<<<1, kCount>>>(result, texture);
  EXPECT_RAMP(result.Read().data(), kCount, 6);
  CHECK(cudaDestroyTextureObject(texture));
}

CASE(TextureOverPitchedMemory) {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypePitch2D;
  auto& rows = resource.res.pitch2D;
  rows = {nullptr, cudaCreateChannelDesc<int>(), kWidth, kHeight, 0};
  CHECK(cudaMallocPitch(&rows.devPtr, &rows.pitchInBytes, kRow, kHeight));
  Device<> result;
  WriteRamp<<<1, 32>>>(result, kCount, 8);
  CHECK(
      cudaMemcpy2D(rows.devPtr, rows.pitchInBytes, result, kRow, kRow, kHeight, cudaMemcpyDefault));
  CHECK(cudaMemset(result, 0, kBytes));
  cudaTextureObject_t texture = TextureOf(resource);
  Device<cudaTextureObject_t> stored(1);
  CHECK(cudaMemcpy(stored, &texture, sizeof texture, cudaMemcpyHostToDevice));
  Middle();
  SampleAll<<<1, kCount>>>(result, stored);
  EXPECT_RAMP(result.Read().data(), kCount, 8);
  CHECK(cudaDestroyTextureObject(texture));
  CHECK(cudaFree(rows.devPtr));
}

CASE(CompressedArrayKeepsItsBlocks) {
  constexpr unsigned long long kRedBlock = 0xF800;
  const unsigned long long blocks[] = {0, 0, 0, kRedBlock};
  cudaResourceDesc resource{};
  auto format = cudaCreateChannelDesc<cudaChannelFormatKindUnsignedBlockCompressed1>();
  CHECK(cudaMallocArray(&resource.res.array.array, &format, 8, 8));
  CHECK(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, blocks, 16, 16, 2, cudaMemcpyDefault));
  cudaTextureObject_t texture = TextureOf(resource, cudaReadModeNormalizedFloat);
  Device<float> red(1);
  Middle();
  SampleRed<<<1, 1>>>(red, texture);
  EXPECT(red.Read()[0] == 1);
  CHECK(cudaDestroyTextureObject(texture));
  CHECK(cudaFreeArray(resource.res.array.array));
}

// fetch(out) reads a row of the texture `source`. store(first) writes a ramp to the surface
// `target`.
constexpr char kReferenceKernels[] = R"(
.version 7.0
.target sm_75
.address_size 64
.global .texref source;
.global .surfref target;
.visible .entry fetch(.param .u64 out) {
  .reg .b32 %r<6>;
  .reg .b64 %rd<3>;
  mov.u32 %r0, %tid.x;
  mov.u32 %r1, 0;
  tex.2d.v4.s32.s32 {%r2, %r3, %r4, %r5}, [source, {%r0, %r1}];
  ld.param.u64 %rd0, [out];
  cvta.to.global.u64 %rd1, %rd0;
  mad.wide.u32 %rd2, %r0, 4, %rd1;
  st.global.u32 [%rd2], %r2;
  ret;
}
.visible .entry store(.param .u32 first) {
  .reg .b32 %r<5>;
  mov.u32 %r0, %tid.x;
  mov.u32 %r1, 0;
  ld.param.u32 %r2, [first];
  add.s32 %r3, %r2, %r0;
  shl.b32 %r4, %r0, 2;
  sust.b.2d.b32.trap [target, {%r4, %r1}], {%r3};
  ret;
}
)";

CASE(ATextureReferenceReadsWhatASurfaceReferenceWrote) {
  Array array(kCount, 2, CUDA_ARRAY3D_SURFACE_LDST);
  Device<> result;
  CUmodule module = nullptr;
  CUfunction fetch = nullptr, store = nullptr;
  CUtexref source = nullptr;
  CUsurfref target = nullptr;
  CHECK(cuModuleLoadData(&module, kReferenceKernels));
  CHECK(cuModuleGetFunction(&fetch, module, "fetch"));
  CHECK(cuModuleGetFunction(&store, module, "store"));
  CHECK(cuModuleGetTexRef(&source, module, "source"));
  CHECK(cuModuleGetSurfRef(&target, module, "target"));
  CHECK(cuTexRefSetArray(source, array, CU_TRSA_OVERRIDE_FORMAT));
  CHECK(cuTexRefSetFlags(source, CU_TRSF_READ_AS_INTEGER));
  CHECK(cuSurfRefSetArray(target, array, 0));
  for (int first : {5, 50}) {
    int* out = result;
    void* arguments[] = {&first, &out};
    CHECK(cuLaunchKernel(store, 1, 1, 1, kCount, 1, 1, 0, nullptr, arguments, nullptr));
    Middle();
    CHECK(cuLaunchKernel(fetch, 1, 1, 1, kCount, 1, 1, 0, nullptr, arguments + 1, nullptr));
    EXPECT_RAMP(result.Read().data(), kCount, first);
  }
  CHECK(cuModuleUnload(module));
}

CASE(ATextureReadsASparseArray) {
  if (AttributeOf(CU_DEVICE_ATTRIBUTE_SPARSE_CUDA_ARRAY_SUPPORTED) == 0) return;
  Array array(1024, 1024, CUDA_ARRAY3D_SPARSE);
  TilePool pool;
  Device<> result;
  CHECK(Map(array, 0, 0, pool, 3));
  WriteRamp<<<1, 32>>>(result, kCount, 8);
  CHECK(cudaMemcpy2DToArray(reinterpret_cast<cudaArray_t>(CUarray{array}), 0, 0, result, kRow, kRow,
                            kHeight, cudaMemcpyDefault));
  CHECK(cudaMemset(result, 0, kBytes));
  cudaResourceDesc resource{};
  resource.res.array.array = reinterpret_cast<cudaArray_t>(CUarray{array});
  cudaTextureObject_t texture = TextureOf(resource);
  Device<cudaTextureObject_t> stored(1);
  CHECK(cudaMemcpy(stored, &texture, sizeof texture, cudaMemcpyHostToDevice));
  Middle();
  SampleAll<<<1, kCount>>>(result, stored);
  EXPECT_RAMP(result.Read().data(), kCount, 8);
  CHECK(cudaDestroyTextureObject(texture));
}
