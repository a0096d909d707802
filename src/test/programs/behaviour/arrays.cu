// Texture and surface references, arrays that are mapped later, and the decompression engine.
// textures_gpu.cu has the kernels that use the first two.
#include "arrays.h"

constexpr char kReferences[] = R"(
.version 7.0
.target sm_75
.address_size 64
.global .texref source;
.global .surfref target;
.visible .entry nothing() { ret; }
)";

constexpr size_t kWidth = 20;
constexpr size_t kRow = kWidth * sizeof(int);

// Copies a block of kCount ints, whose corner is in elements.
void CopyBlock(CUarray array, size_t x, size_t y, int* values, cudaMemcpyKind kind) {
  auto handle = reinterpret_cast<cudaArray_t>(array);
  constexpr size_t kHeight = kCount / kWidth;
  x *= sizeof(int);
  CHECK(kind == cudaMemcpyHostToDevice
            ? cudaMemcpy2DToArray(handle, x, y, values, kRow, kRow, kHeight, kind)
            : cudaMemcpy2DFromArray(values, kRow, handle, x, y, kRow, kHeight, kind));
}

void WriteBlock(CUarray array, size_t x, size_t y, int first) {
  int values[kCount];
  SetRamp(values, kCount, first);
  CopyBlock(array, x, y, values, cudaMemcpyHostToDevice);
}

std::vector<int> ReadBlock(CUarray array, size_t x, size_t y) {
  std::vector<int> values(kCount);
  CopyBlock(array, x, y, values.data(), cudaMemcpyDeviceToHost);
  return values;
}

CASE(ATextureReferenceKeepsItsLastSettings) {
  CUmodule module = nullptr;
  CUtexref reference = nullptr, again = nullptr;
  float color[] = {0.25F, 0.5F, 0.75F, 1};
  CHECK(cuModuleLoadData(&module, kReferences));
  CHECK(cuModuleGetTexRef(&reference, module, "source"));
  EXPECT_EQ(cuModuleGetTexRef(&again, module, "absent"), CUDA_ERROR_NOT_FOUND);
  CHECK(cuTexRefSetAddressMode(reference, 0, CU_TR_ADDRESS_MODE_BORDER));
  CHECK(cuTexRefSetAddressMode(reference, 0, CU_TR_ADDRESS_MODE_MIRROR));
  CHECK(cuTexRefSetAddressMode(reference, 1, CU_TR_ADDRESS_MODE_BORDER));
  EXPECT_EQ(cuTexRefSetAddressMode(reference, 3, CU_TR_ADDRESS_MODE_WRAP),
            CUDA_ERROR_INVALID_VALUE);
  CHECK(cuTexRefSetFormat(reference, CU_AD_FORMAT_UNSIGNED_INT16, 2));
  CHECK(cuTexRefSetFilterMode(reference, CU_TR_FILTER_MODE_LINEAR));
  CHECK(cuTexRefSetMipmapFilterMode(reference, CU_TR_FILTER_MODE_LINEAR));
  CHECK(cuTexRefSetMipmapLevelBias(reference, 1.5F));
  CHECK(cuTexRefSetMipmapLevelClamp(reference, 0.5F, 3));
  CHECK(cuTexRefSetMaxAnisotropy(reference, 4));
  CHECK(cuTexRefSetBorderColor(reference, color));
  CHECK(cuTexRefSetFlags(reference, CU_TRSF_NORMALIZED_COORDINATES));
  Middle();

  CHECK(cuModuleGetTexRef(&again, module, "source"));
  EXPECT(again == reference);
  CUaddress_mode modes[2];
  for (int axis : {0, 1}) CHECK(cuTexRefGetAddressMode(modes + axis, reference, axis));
  EXPECT(modes[0] == CU_TR_ADDRESS_MODE_MIRROR && modes[1] == CU_TR_ADDRESS_MODE_BORDER);
  CUarray_format format;
  CUfilter_mode filter, mipmapFilter;
  int channels = 0, anisotropy = 0;
  unsigned flags = 0;
  float bias = 0, lowest = 0, highest = 0, border[4] = {};
  CHECK(cuTexRefGetFormat(&format, &channels, reference));
  CHECK(cuTexRefGetFilterMode(&filter, reference));
  CHECK(cuTexRefGetMipmapFilterMode(&mipmapFilter, reference));
  CHECK(cuTexRefGetMipmapLevelBias(&bias, reference));
  CHECK(cuTexRefGetMipmapLevelClamp(&lowest, &highest, reference));
  CHECK(cuTexRefGetMaxAnisotropy(&anisotropy, reference));
  CHECK(cuTexRefGetBorderColor(border, reference));
  CHECK(cuTexRefGetFlags(&flags, reference));
  EXPECT(format == CU_AD_FORMAT_UNSIGNED_INT16 && channels == 2);
  EXPECT(filter == CU_TR_FILTER_MODE_LINEAR && mipmapFilter == CU_TR_FILTER_MODE_LINEAR);
  EXPECT(bias == 1.5F && lowest == 0.5F && highest == 3 && anisotropy == 4);
  EXPECT_EQ(std::memcmp(border, color, sizeof color), 0);
  EXPECT_EQ(flags, CU_TRSF_NORMALIZED_COORDINATES);
  CHECK(cuModuleUnload(module));
}

CASE(ATextureReferenceHasOneBindingAtATime) {
  CUtexref reference = nullptr;
  Device<> device(4096);
  CUarray found = nullptr;
  CUdeviceptr address = 0;
  size_t offset = 1;
  CHECK(cuTexRefCreate(&reference));
  CHECK(cuTexRefSetFormat(reference, CU_AD_FORMAT_UNSIGNED_INT8, 1));
  {
    Array array(64, 64);
    CHECK(cuTexRefSetArray(reference, array, CU_TRSA_OVERRIDE_FORMAT));
    CHECK(cuTexRefGetArray(&found, reference));
    EXPECT(found == array);
    EXPECT_EQ(cuTexRefGetAddress(&address, reference), CUDA_ERROR_INVALID_VALUE);
    CHECK(cuTexRefSetAddress(&offset, reference, Address(device), kBytes));
    EXPECT_EQ(offset, 0);
  }
  Middle();
  CUarray_format format;
  int channels = 0;
  CHECK(cuTexRefGetFormat(&format, &channels, reference));
  EXPECT_EQ(format, CU_AD_FORMAT_SIGNED_INT32);
  CHECK(cuTexRefGetAddress(&address, reference));
  EXPECT_EQ(address, Address(device));
  EXPECT_EQ(cuTexRefGetArray(&found, reference), CUDA_ERROR_INVALID_VALUE);
  CHECK(cuTexRefSetAddress(&offset, reference, Address(device + 4), kBytes));
  EXPECT_EQ(offset, 4 * sizeof(int));

  CUDA_ARRAY_DESCRIPTOR rows{16, 8, CU_AD_FORMAT_FLOAT, 2};
  CHECK(cuTexRefSetAddress2D(reference, &rows, Address(device), 512));
  EXPECT_EQ(cuTexRefSetAddress2D(reference, &rows, Address(device), 513), CUDA_ERROR_INVALID_VALUE);
  CHECK(cuTexRefDestroy(reference));
}

CASE(AModulesReferencesTakeArraysAndMipmaps) {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  CUsurfref target = nullptr;
  CUtexref source = nullptr;
  CUmipmappedArray mipmap = nullptr, bound = nullptr;
  CUDA_ARRAY3D_DESCRIPTOR shape{64, 64, 0, CU_AD_FORMAT_FLOAT, 1, 0};
  Array plain(64, 64), writable(64, 64, CUDA_ARRAY3D_SURFACE_LDST);
  CHECK(cuMipmappedArrayCreate(&mipmap, &shape, 3));
  CHECK(cuModuleLoadData(&module, kReferences));
  CHECK(cuModuleGetFunction(&function, module, "nothing"));
  CHECK(cuModuleGetSurfRef(&target, module, "target"));
  CHECK(cuModuleGetTexRef(&source, module, "source"));
  EXPECT_EQ(cuSurfRefSetArray(target, plain, 0), CUDA_ERROR_INVALID_VALUE);
  CHECK(cuSurfRefSetArray(target, writable, 0));
  CHECK(cuTexRefSetMipmappedArray(source, mipmap, CU_TRSA_OVERRIDE_FORMAT));
  CHECK(cuParamSetTexRef(function, CU_PARAM_TR_DEFAULT, source));
  Middle();
  CUarray found = nullptr;
  CHECK(cuSurfRefGetArray(&found, target));
  CHECK(cuTexRefGetMipmappedArray(&bound, source));
  EXPECT(found == writable && bound == mipmap);
  CHECK(cuModuleUnload(module));
  CHECK(cuMipmappedArrayDestroy(mipmap));
}

CASE(ASparseArrayKeepsItsTilesAndItsPoolTheirContents) {
  if (AttributeOf(CU_DEVICE_ATTRIBUTE_SPARSE_CUDA_ARRAY_SUPPORTED) == 0) return;
  TilePool pool;
  Array array(2048, 2048, CUDA_ARRAY3D_SPARSE);
  auto [width, height, depth] = LayoutOf(array).tileExtent;
  CHECK(Map(array, 0, 0, pool, 40, 2));
  WriteBlock(array, width - kWidth / 2, 0, 1);
  CHECK(Map(array, 1, 1, pool, 7));
  WriteBlock(array, width, height, 1000);
  CHECK(Map(array, 1, 1, pool, 8));
  WriteBlock(array, width, height, 2000);
  EXPECT(Map(array, 2, 2, pool, 64) != CUDA_SUCCESS);
  Middle();
  EXPECT_RAMP(ReadBlock(array, width - kWidth / 2, 0).data(), kCount, 1);
  EXPECT_RAMP(ReadBlock(array, width, height).data(), kCount, 2000);
  CHECK(Map(array, 1, 1, 0, 0));
  CHECK(Map(array, 2, 3, pool, 7));
  EXPECT_RAMP(ReadBlock(array, 2 * width, 3 * height).data(), kCount, 1000);
}

CASE(AnArrayThatIsMappedLaterOutlivesItsPoolsHandle) {
  if (AttributeOf(CU_DEVICE_ATTRIBUTE_DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED) == 0) return;
  Array array(200, 100, CUDA_ARRAY3D_DEFERRED_MAPPING), ordinary(200, 100);
  Stream stream;
  CUDA_ARRAY_MEMORY_REQUIREMENTS needs{};
  CHECK(cuArrayGetMemoryRequirements(&needs, array, 0));
  EXPECT(needs.size >= 200 * 100 * sizeof(int));
  {
    TilePool pool;
    CUarrayMapInfo mapping = MappingOf(ordinary, pool, 0);
    EXPECT_EQ(cuMemMapArrayAsync(&mapping, 1, stream), CUDA_ERROR_INVALID_VALUE);
    mapping = MappingOf(array, pool, 0);
    CHECK(cuMemMapArrayAsync(&mapping, 1, stream));
    CHECK(cuStreamSynchronize(stream));
  }
  WriteBlock(array, 150, 80, 6);
  Middle();
  EXPECT_RAMP(ReadBlock(array, 150, 80).data(), kCount, 6);
}

CASE(TheDeviceDecompressesIfItSaysSo) {
  // In Snappy: 12 bytes, of which four are given and eight repeat those.
  const unsigned char packed[] = {12, 3 << 2, 'a', 'b', 'c', 'd', (8 - 4) << 2 | 1, 4};
  Device<char> source(sizeof packed), target(13);
  Device<unsigned> written(1);
  Stream stream;
  CHECK(cudaMemcpy(source, packed, sizeof packed, cudaMemcpyHostToDevice));
  CUmemDecompressParams batch[2] = {};
  batch[0] = {sizeof packed, 12, written, source, target, CU_MEM_DECOMPRESS_ALGORITHM_SNAPPY};
  size_t failed = 0;
  int capable = -1;
  CHECK(cuPointerGetAttribute(&capable, CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE,
                              Address(source)));
  CUresult result = cuMemBatchDecompressAsync(batch, 1, 0, &failed, stream);
  Middle();
  if (AttributeOf(CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK) == 0) {
    EXPECT(result != CUDA_SUCCESS && char(capable) == 0);
    return;
  }
  CHECK(result);
  CHECK(cuStreamSynchronize(stream));
  EXPECT(char(capable) != 0);
  EXPECT_EQ(written.Read()[0], 12);
  EXPECT(std::string(target.Read().data()) == "abcdabcdabcd");
  batch[1] = batch[0];
  batch[1].algo = CU_MEM_DECOMPRESS_UNSUPPORTED;
  EXPECT_EQ(cuMemBatchDecompressAsync(batch, 2, 0, &failed, stream), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(failed, 1);
}
