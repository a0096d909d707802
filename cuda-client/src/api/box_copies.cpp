// Copies in two and three dimensions, and those of arrays.
#include "driver_api.h"
#include "memory/boxes.h"

namespace yonder::api {
namespace {

Result copy(const Copy3D& given, Handle stream, Timing timing) {
  Call call(Needs::kInit);
  transferBox(call, call.submitTo(stream), given, timing);
  return CUDA_SUCCESS;
}

Result copy(const Copy3D* given, Handle stream, Timing timing) {
  require(given != nullptr);
  return copy(*given, stream, timing);
}

CopySide deepen(const Copy2D::Side& side) {
  return {side.x,     side.y,  0,          0, side.memoryType, side.host, side.device,
          side.array, nullptr, side.pitch, 0};
}

Result copy(const Copy2D* given, Handle stream, Timing timing) {
  require(given != nullptr);
  return copy({deepen(given->source), deepen(given->destination), given->width, given->height, 1},
              stream, timing);
}

CopySide inArray(Handle array, uint64_t offset) {
  return {offset, 0, 0, 0, kMemoryArray, nullptr, 0, array, nullptr, 0, 0};
}

CopySide at(MemoryType type, uint64_t address) {
  return {0, 0, 0, 0, type, pointerTo(address), address, nullptr, nullptr, 0, 0};
}

CopySide onHost(const void* address) { return at(kMemoryHost, addressOf(address)); }

Result copyRow(const CopySide& to, const CopySide& from, uint64_t size, Handle stream = nullptr,
               Timing timing = Timing::kSynchronous) {
  return copy({from, to, size, 1, 1}, stream, timing);
}

// A batch counts in elements, which are bytes unless there is an array.
Copy3D inBytes(Call& call, const BatchedCopy3D& given) {
  uint64_t element = 0;
  for (const BatchedCopy3D::Operand* operand : {&given.source, &given.destination}) {
    require(operand->type == BatchedCopy3D::Operand::kPointer ||
            operand->type == BatchedCopy3D::Operand::kArray);
    if (operand->type != BatchedCopy3D::Operand::kArray) continue;
    ArrayDescription array = describeArray(call, operand->array.handle);
    uint64_t bytes = elementBytes(array.format, array.channels);
    if (bytes == 0) refuse("for an array with a compressed or planar format");
    require(element == 0 || element == bytes);
    element = bytes;
  }
  element = std::max<uint64_t>(element, 1);
  auto scaled = [&](uint64_t count) {
    require(count <= UINT64_MAX / element);
    return count * element;
  };
  auto sideOf = [&](const BatchedCopy3D::Operand& operand) {
    if (operand.type == BatchedCopy3D::Operand::kArray) {
      CopySide side = inArray(operand.array.handle, scaled(operand.array.x));
      side.y = operand.array.y;
      side.z = operand.array.z;
      return side;
    }
    CopySide side = at(kMemoryUnified, operand.pointer.address);
    side.pitch = scaled(operand.pointer.rowLength != 0 ? operand.pointer.rowLength : given.width);
    side.height = operand.pointer.layerHeight != 0 ? operand.pointer.layerHeight : given.height;
    return side;
  };
  return {sideOf(given.source), sideOf(given.destination), scaled(given.width), given.height,
          given.depth};
}

}  // namespace

Result cuMemcpy2D_v2(const Copy2D* given) { return copy(given, nullptr, Timing::kSynchronous); }

Result cuMemcpy2DAsync_v2(const Copy2D* given, Handle stream) {
  return copy(given, stream, Timing::kAsynchronous);
}

Result cuMemcpy3D_v2(const Copy3D* given) { return copy(given, nullptr, Timing::kSynchronous); }

Result cuMemcpy3DAsync_v2(const Copy3D* given, Handle stream) {
  return copy(given, stream, Timing::kAsynchronous);
}

Result cuMemcpyDtoA_v2(Handle array, uint64_t offset, uint64_t source, uint64_t size) {
  return copyRow(inArray(array, offset), at(kMemoryDevice, source), size);
}

Result cuMemcpyAtoD_v2(uint64_t destination, Handle array, uint64_t offset, uint64_t size) {
  return copyRow(at(kMemoryDevice, destination), inArray(array, offset), size);
}

Result cuMemcpyHtoA_v2(Handle array, uint64_t offset, const void* source, uint64_t size) {
  return copyRow(inArray(array, offset), onHost(source), size);
}

Result cuMemcpyAtoH_v2(void* destination, Handle array, uint64_t offset, uint64_t size) {
  return copyRow(onHost(destination), inArray(array, offset), size);
}

Result cuMemcpyAtoA_v2(Handle destination, uint64_t destinationOffset, Handle source,
                       uint64_t sourceOffset, uint64_t size) {
  return copyRow(inArray(destination, destinationOffset), inArray(source, sourceOffset), size);
}

Result cuMemcpyHtoAAsync_v2(Handle array, uint64_t offset, const void* source, uint64_t size,
                            Handle stream) {
  return copyRow(inArray(array, offset), onHost(source), size, stream, Timing::kAsynchronous);
}

Result cuMemcpyAtoHAsync_v2(void* destination, Handle array, uint64_t offset, uint64_t size,
                            Handle stream) {
  return copyRow(onHost(destination), inArray(array, offset), size, stream, Timing::kAsynchronous);
}

Result cuMemcpy3DBatchAsync(uint64_t count, BatchedCopy3D* copies, uint64_t* failed, uint64_t flags,
                            Handle handle) {
  Call call(Needs::kInit);
  give(failed, SIZE_MAX);
  Stream& stream = call.submitTo(handle);
  require(count > 0 && copies != nullptr && flags == 0 && !stream.isLegacy());
  // Nothing is copied unless all can be.
  std::vector<Copy3D> boxes;
  for (uint64_t index = 0; index < count; index++) {
    give(failed, index);
    requireValid(copies[index].order);
    boxes.push_back(inBytes(call, copies[index]));
    checkBox(call, boxes.back());
  }
  give(failed, SIZE_MAX);
  for (uint64_t index = 0; index < count; index++) {
    readInOrder(call, stream, checkBox(call, boxes[index]), copies[index].order,
                [&] { transferBox(call, stream, boxes[index], Timing::kAsynchronous); });
  }
  return CUDA_SUCCESS;
}

Result cuMemcpy3DBatchAsync_v2(uint64_t count, BatchedCopy3D* copies, uint64_t flags,
                               Handle stream) {
  return cuMemcpy3DBatchAsync(count, copies, nullptr, flags, stream);
}

}  // namespace yonder::api
