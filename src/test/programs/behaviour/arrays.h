// What the programs about references and sparse arrays share.
#pragma once

// References are deprecated.
#define CUDA_ENABLE_DEPRECATED
#include "cases.h"

// Of ints.
struct Array : Owned<CUarray> {
  Array(size_t width, size_t height, unsigned flags = 0) {
    CUDA_ARRAY3D_DESCRIPTOR shape{width, height, 0, CU_AD_FORMAT_SIGNED_INT32, 1, flags};
    CHECK(cuArray3DCreate(&handle_, &shape));
  }
  ~Array() { cuArrayDestroy(handle_); }
};

constexpr size_t kTileBytes = 64 << 10;

struct TilePool {
  TilePool() {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    properties.allocFlags.usage = CU_MEM_CREATE_USAGE_TILE_POOL;
    CHECK(cuMemCreate(&handle, 64 * kTileBytes, &properties, 0));
  }
  TilePool(const TilePool&) = delete;
  ~TilePool() { cuMemRelease(handle); }
  operator CUmemGenericAllocationHandle() const { return handle; }

  CUmemGenericAllocationHandle handle = 0;
};

inline CUDA_ARRAY_SPARSE_PROPERTIES LayoutOf(CUarray array) {
  CUDA_ARRAY_SPARSE_PROPERTIES layout{};
  CHECK(cuArrayGetSparseProperties(&layout, array));
  return layout;
}

// With no pool, it unmaps.
inline CUarrayMapInfo MappingOf(CUarray array, CUmemGenericAllocationHandle pool, size_t poolTile) {
  CUarrayMapInfo mapping{};
  mapping.resourceType = CU_RESOURCE_TYPE_ARRAY;
  mapping.resource.array = array;
  mapping.memOperationType = pool != 0 ? CU_MEM_OPERATION_TYPE_MAP : CU_MEM_OPERATION_TYPE_UNMAP;
  mapping.memHandle.memHandle = pool;
  mapping.offset = poolTile * kTileBytes;
  mapping.deviceBitMask = 1;
  return mapping;
}

// Maps tiles of one row of a sparse array, in the legacy stream.
inline CUresult Map(CUarray array, unsigned x, unsigned y, CUmemGenericAllocationHandle pool,
                    size_t poolTile, unsigned tiles = 1) {
  auto [width, height, depth] = LayoutOf(array).tileExtent;
  CUarrayMapInfo mapping = MappingOf(array, pool, poolTile);
  mapping.subresource.sparseLevel = {0, 0, x * width, y * height, 0, tiles * width, height, 1};
  return cuMemMapArrayAsync(&mapping, 1, nullptr);
}
