// Copies and fills in two and three dimensions, batches, arrays, and texture objects as values.

#include "cases.h"

constexpr int kWidth = 20;
constexpr int kHeight = 15;
constexpr size_t kRow = kWidth * sizeof(int);

struct Pitched : Owned<int*> {
  Pitched(size_t width = kWidth, size_t height = kHeight) {
    CHECK(cudaMallocPitch(&handle_, &pitch, width * sizeof(int), height));
    CHECK(cudaMemset2D(handle_, pitch, 0, width * sizeof(int), height));
    CHECK(cudaStreamSynchronize(nullptr));
  }
  ~Pitched() { cudaFree(handle_); }

  int* Row(size_t y) const { return handle_ + y * pitch / sizeof(int); }

  size_t pitch = 0;
};

struct Array : Owned<cudaArray_t> {
  explicit Array(cudaExtent extent = {kWidth, kHeight, 0}, unsigned flags = 0) {
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    CHECK(cudaMalloc3DArray(&handle_, &format, extent, flags));
  }
  ~Array() { EXPECT_EQ(cudaFreeArray(handle_), cudaSuccess); }
};

std::vector<int> Ramp(size_t count, int first) {
  std::vector<int> values(count);
  SetRamp(values.data(), count, first);
  return values;
}

void Copy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, cudaStream_t stream,
            size_t width = kRow, size_t height = kHeight) {
  CHECK(
      cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, cudaMemcpyDefault, stream));
}

cudaResourceDesc ResourceOf(cudaArray_t array) {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = array;
  return resource;
}

cudaTextureObject_t TextureOf(cudaArray_t array) {
  cudaResourceDesc resource = ResourceOf(array);
  cudaTextureDesc sampler{};
  cudaTextureObject_t texture = 0;
  CHECK(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  return texture;
}

// The rows go up from every other row of the host's buffer, and come back to those between.
void ExpectRowsTakeTurns(int* host, size_t width, size_t height) {
  Pitched device(width, height);
  Stream stream;
  size_t row = width * sizeof(int);
  SetRamp(host, 2 * width * height, 0);
  Copy2D(device, device.pitch, host, 2 * row, stream, row, height);
  Increase<<<1, 32, 0, stream>>>(device.Row(height - 1) + width - 1, 1, 1000);
  Copy2D(host + width, 2 * row, device, device.pitch, stream, row, height);
  CHECK(cudaStreamSynchronize(stream));
  host[2 * width * height - 1] -= 1000;
  for (size_t y = 0; y < 2 * height; y++) {
    if (!EXPECT_RAMP(host + y * width, width, y / 2 * 2 * width)) break;
  }
}

CASE(RowsOfPageableMemory) {
  for (auto [width, height] : {std::pair{kWidth, kHeight}, {1000, 700}, {300000, 2}}) {
    ExpectRowsTakeTurns(std::vector<int>(2 * width * height).data(), width, height);
  }
}

CASE(RowsOfPinnedMemory) {
  for (int height : {kHeight, 3000}) {
    ExpectRowsTakeTurns(Pinned<>(2 * kWidth * height), kWidth, height);
  }
}

CASE(RowsOfRegisteredAndManagedMemory) {
  std::vector<int> store(2 * kCount + 1);
  CHECK(cudaHostRegister(&store[1], 2 * kBytes, 0));
  ExpectRowsTakeTurns(&store[1], kWidth, kHeight);
  CHECK(cudaHostUnregister(&store[1]));
  int* managed = nullptr;
  CHECK(cudaMallocManaged(&managed, 2 * kBytes));
  ExpectRowsTakeTurns(managed, kWidth, kHeight);
  CHECK(cudaFree(managed));
}

CASE(CallbackFillsTheRowsOfALaterCopy) {
  Pinned<> host(2 * kCount);
  int* rows = host;
  Device<> device;
  Stream stream;
  OnHost(stream, [=] {
    Pause();
    for (int y = 0; y < kHeight; y++) SetRamp(rows + 2 * y * kWidth, kWidth, y * kWidth + 3);
  });
  Copy2D(device, kRow, host, 2 * kRow, stream);
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(device.Read().data(), kCount, 3);
}

CASE(FillLeavesTheGapsBetweenRows) {
  Device<> device;
  CHECK(cuMemsetD2D32(Address(device + 1), kRow, 7, 3, kHeight));
  CHECK(cuMemsetD2D16(Address(device + 5), kRow, 0x0102, 2, 2));
  CHECK(cudaMemset2D(device + 8, kRow, 1, 1, kHeight));
  std::vector<int> values = device.Read();
  for (int i = 0; i < kCount; i++) {
    int x = i % kWidth;
    int expected = x >= 1 && x <= 3 ? 7 : x == 5 && i < 2 * kWidth ? 0x01020102 : x == 8;
    if (!EXPECT_EQ(values[i], expected)) break;
  }
}

CASE(BoxInsideAVolume) {
  cudaPitchedPtr volume{};
  CHECK(cudaMalloc3D(&volume, {10 * sizeof(int), 6, 5}));
  CHECK(cudaMemset3D(volume, 0, {10 * sizeof(int), 6, 5}));
  std::vector<int> box = Ramp(2 * 3 * 4, 1), all(kCount, -1);
  cudaMemcpy3DParms up{};
  up.srcPtr = {box.data(), 4 * sizeof(int), 4, 3};
  up.dstPtr = volume;
  up.dstPos = {5 * sizeof(int), 2, 1};
  up.extent = {4 * sizeof(int), 3, 2};
  up.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMemcpy3D(&up));
  cudaMemcpy3DParms down{};
  down.srcPtr = volume;
  down.dstPtr = {all.data(), 10 * sizeof(int), 10, 6};
  down.extent = {10 * sizeof(int), 6, 5};
  down.kind = cudaMemcpyDeviceToHost;
  CHECK(cudaMemcpy3D(&down));
  for (int i = 0; i < kCount; i++) {
    int x = i % 10 - 5, y = i / 10 % 6 - 2, z = i / 60 - 1;
    bool inside = x >= 0 && x < 4 && y >= 0 && y < 3 && z >= 0 && z < 2;
    if (!EXPECT_EQ(all[i], inside ? 1 + x + 4 * y + 12 * z : 0)) break;
  }
  CHECK(cudaFree(volume.ptr));
}

CASE(BadBoxesFailAtTheirCall) {
  Device<> device;
  Array array;
  std::vector<int> host(4 * kCount);
  EXPECT_EQ(cudaMemcpy2D(device, kRow, host.data(), kRow, kRow, 1 << 20, cudaMemcpyHostToDevice),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy2DToArray(array, 0, 1, host.data(), kRow, kRow, kHeight, cudaMemcpyDefault),
            cudaErrorInvalidValue);
  EXPECT_EQ(cuMemsetD2D32(Address(device), 8, 0, 3, 2), CUDA_ERROR_INVALID_VALUE);
  CHECK(cudaDeviceSynchronize());
}

CASE(PeerCopyOnOneDevice) {
  Device<> from, to;
  WriteRamp<<<1, 32>>>(from, kCount, 3);
  CHECK(cudaMemcpyPeer(to, 0, from, 0, kBytes));
  EXPECT_RAMP(to.Read().data(), kCount, 3);
}

CASE(BatchOfCopies) {
  Device<> first, second;
  Pinned<> pinned;
  std::vector<int> plain = Ramp(kCount, 50);
  SetRamp(pinned, kCount, 5);
  Stream stream;
  CUdeviceptr to[] = {Address(first), Address(second)};
  CUdeviceptr from[] = {Address(pinned), Address(plain.data())};
  size_t sizes[] = {kBytes, kBytes}, starts[] = {0, 1};
  CUmemcpyAttributes attributes[2] = {};
  attributes[0].srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
  attributes[1].srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
  CHECK(cuMemcpyBatchAsync(to, from, sizes, 2, attributes, starts, 2, stream));
  plain.assign(kCount, 0);
  CHECK(cudaStreamSynchronize(stream));
  EXPECT_RAMP(first.Read().data(), kCount, 5);
  EXPECT_RAMP(second.Read().data(), kCount, 50);

  Array array;
  CUDA_MEMCPY3D_BATCH_OP box{};
  box.src.type = CU_MEMCPY_OPERAND_TYPE_POINTER;
  box.src.op.ptr.ptr = Address(first);
  box.dst.type = CU_MEMCPY_OPERAND_TYPE_ARRAY;
  box.dst.op.array.array = reinterpret_cast<CUarray>(cudaArray_t{array});
  box.extent = {kWidth, kHeight, 1};
  box.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
  CHECK(cuMemcpy3DBatchAsync(1, &box, 0, stream));
  CHECK(cudaStreamSynchronize(stream));
  CHECK(cudaMemcpy2DFromArray(plain.data(), kRow, array, 0, 0, kRow, kHeight, cudaMemcpyDefault));
  EXPECT_RAMP(plain.data(), kCount, 5);
}

CASE(GraphCopiesRowsAndPageableMemoryAtEachLaunch) {
  std::vector<int> source(kCount), target(kCount);
  Pitched device;
  Array array;
  Stream stream;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  Copy2D(device, device.pitch, source.data(), kRow, stream);
  CHECK(cudaMemset2DAsync(device, device.pitch, 0, sizeof(int), 1, stream));
  CHECK(cudaMemcpy2DToArrayAsync(array, 0, 0, device, device.pitch, kRow, kHeight,
                                 cudaMemcpyDefault, stream));
  CHECK(cudaMemcpy2DFromArrayAsync(target.data(), kRow, array, 0, 0, kRow, kHeight,
                                   cudaMemcpyDefault, stream));
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamEndCapture(stream, &graph));
  Exec exec(graph);
  CHECK(cudaGraphDestroy(graph));
  for (int round = 1; round <= 3; round++) {
    SetRamp(source.data(), kCount, 10 * round);
    CHECK(cuGraphLaunch(exec, stream));
    CHECK(cudaStreamSynchronize(stream));
    EXPECT_EQ(target[0], 0);
    EXPECT_RAMP(&target[1], kCount - 1, 10 * round + 1);
    Middle();
  }
  cudaPointerAttributes attributes;
  CHECK(cudaPointerGetAttributes(&attributes, source.data()));
  EXPECT_EQ(attributes.type, cudaMemoryTypeUnregistered);
}

CASE(GraphOutlivesTheMemoryThatItCopied) {
  Stream stream;
  cudaGraph_t graph = nullptr;
  {
    Device<> device(4 << 20);
    Pinned<> host;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    CopyAsync(host, device, stream);
    CHECK(cudaStreamEndCapture(stream, &graph));
  }
  Middle();
  size_t nodes = 0;
  CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
  EXPECT_EQ(nodes, 1);
  CHECK(cudaGraphDestroy(graph));
}

CASE(ArraysOfEveryShapeKeepTheirContents) {
  Array line({kCount, 0, 0}), volume({10, 6, 5}), layers({10, 6, 5}, cudaArrayLayered);
  std::vector<int> values = Ramp(kCount, 1);
  CHECK(cuMemcpyHtoA(reinterpret_cast<CUarray>(cudaArray_t{line}), 0, values.data(), kBytes));
  cudaMemcpy3DParms copy{};
  copy.srcPtr = {values.data(), 10 * sizeof(int), 10, 6};
  copy.dstArray = volume;
  copy.extent = {10, 6, 5};
  copy.kind = cudaMemcpyDefault;
  CHECK(cudaMemcpy3D(&copy));
  Middle();
  cudaPitchedPtr on_host = std::exchange(copy.srcPtr, {});
  copy.srcArray = volume;
  copy.dstArray = layers;
  CHECK(cudaMemcpy3D(&copy));
  values.assign(kCount, 0);
  copy.srcArray = std::exchange(copy.dstArray, nullptr);
  copy.dstPtr = on_host;
  CHECK(cudaMemcpy3D(&copy));
  EXPECT_RAMP(values.data(), kCount, 1);
  CHECK(cuMemcpyAtoH(values.data(), reinterpret_cast<CUarray>(cudaArray_t{line}), 8, kBytes - 8));
  EXPECT_RAMP(values.data(), kCount - 2, 3);

  cudaChannelFormatDesc format;
  cudaExtent extent;
  unsigned flags = 0;
  CHECK(cudaArrayGetInfo(&format, &extent, &flags, layers));
  EXPECT(extent.width == 10 && extent.depth == 5 && format.x == 32 && flags == cudaArrayLayered);
}

CASE(MipmapLevelsKeepTheirContents) {
  cudaMipmappedArray_t mipmap = nullptr;
  cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  CHECK(cudaMallocMipmappedArray(&mipmap, &format, {16, 16, 0}, 3));
  cudaArray_t levels[3];
  for (int level = 0; level < 3; level++) {
    size_t side = 16 >> level;
    CHECK(cudaGetMipmappedArrayLevel(levels + level, mipmap, level));
    CHECK(cudaMemcpy2DToArray(levels[level], 0, 0, Ramp(side * side, level).data(), 4 * side,
                              4 * side, side, cudaMemcpyHostToDevice));
  }
  Middle();
  for (int level = 0; level < 3; level++) {
    size_t side = 16 >> level;
    std::vector<int> values(side * side);
    CHECK(cudaMemcpy2DFromArray(values.data(), 4 * side, levels[level], 0, 0, 4 * side, side,
                                cudaMemcpyDeviceToHost));
    EXPECT_RAMP(values.data(), side * side, level);
  }
  EXPECT_EQ(cudaGetMipmappedArrayLevel(levels, mipmap, 3), cudaErrorInvalidValue);
  CHECK(cudaFreeMipmappedArray(mipmap));
}

// An object that moved in a restore would meet a later one at its old value.
CASE(TextureAndSurfaceObjectsKeepTheirValues) {
  Array array({kWidth, kHeight, 0}, cudaArraySurfaceLoadStore), other;
  cudaTextureObject_t gone[] = {TextureOf(other), TextureOf(other)};
  cudaTextureObject_t kept = TextureOf(array);
  cudaResourceDesc resource = ResourceOf(array);
  cudaSurfaceObject_t surface = 0;
  CHECK(cudaCreateSurfaceObject(&surface, &resource));
  for (cudaTextureObject_t texture : gone) CHECK(cudaDestroyTextureObject(texture));
  Middle();
  cudaTextureObject_t later[4];
  for (cudaTextureObject_t& texture : later) EXPECT((texture = TextureOf(other)) != kept);
  CHECK(cudaGetTextureObjectResourceDesc(&resource, kept));
  EXPECT(resource.res.array.array == array);
  CHECK(cudaGetSurfaceObjectResourceDesc(&resource, surface));
  EXPECT(resource.res.array.array == array);
  for (cudaTextureObject_t texture : later) CHECK(cudaDestroyTextureObject(texture));
  CHECK(cudaDestroyTextureObject(kept));
  CHECK(cudaDestroySurfaceObject(surface));
  CHECK(cudaDeviceSynchronize());
}
