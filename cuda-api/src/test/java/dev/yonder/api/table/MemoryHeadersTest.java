package dev.yonder.api.table;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks the client's {@code memory_abi.h} against an installed toolkit. */
class MemoryHeadersTest {
  /** Ours, the driver's, and pairs of a field of ours and the driver's. */
  private static final String STRUCTURES =
      """
      Location CUmemLocation type=type id=id
      AllocationProperties CUmemAllocationProp handleTypes=requestedHandleTypes location=location \
      compression=allocFlags.compressionType usage=allocFlags.usage
      PoolProperties CUmemPoolProps handleTypes=handleTypes location=location maxSize=maxSize \
      usage=usage
      Copy3D CUDA_MEMCPY3D source.z=srcZ source.array=srcArray source.height=srcHeight \
      destination.x=dstXInBytes destination.host=dstHost destination.pitch=dstPitch depth=Depth
      Copy3D CUDA_MEMCPY3D_PEER source.reserved=srcContext destination.reserved=dstContext \
      destination.device=dstDevice width=WidthInBytes
      Copy2D CUDA_MEMCPY2D source.memoryType=srcMemoryType source.pitch=srcPitch \
      destination.y=dstY destination.array=dstArray height=Height
      CopyAttributes CUmemcpyAttributes order=srcAccessOrder flags=flags
      BatchedCopy3D CUDA_MEMCPY3D_BATCH_OP source.pointer.layerHeight=src.op.ptr.layerHeight \
      destination.type=dst.type destination.array.z=dst.op.array.offset.z depth=extent.depth \
      order=srcAccessOrder
      ArrayDescription CUDA_ARRAY3D_DESCRIPTOR depth=Depth channels=NumChannels flags=Flags
      ResourceDescription CUDA_RESOURCE_DESC handle=res.array.hArray \
      memory.width=res.linear.sizeInBytes memory.channels=res.pitch2D.numChannels \
      memory.pitch=res.pitch2D.pitchInBytes flags=flags
      FlatDescription CUDA_ARRAY_DESCRIPTOR height=Height channels=NumChannels
      ArrayMapping CUarrayMapInfo array=resource.array part=subresourceType \
      level.layer=subresource.sparseLevel.layer level.origin[0]=subresource.sparseLevel.offsetX \
      level.extent[2]=subresource.sparseLevel.extentDepth tail.size=subresource.miptail.size \
      operation=memOperationType physical=memHandle.memHandle offset=offset devices=deviceBitMask
      Decompression CUmemDecompressParams written=dstActBytes source=src destination=dst \
      algorithm=algo
      SamplerDescription CUDA_TEXTURE_DESC
      ViewDescription CUDA_RESOURCE_VIEW_DESC
      IpcHandle CUipcMemHandle
      IpcHandle CUipcEventHandle
      IpcHandle CUmemPoolPtrExportData
      """;

  @Test
  void theStructuresHaveTheDriversSizesAndOffsets(@TempDir Path folder) throws Exception {
    StringBuilder source =
        new StringBuilder(
            """
            #include <cuda.h>
            #include <cstddef>
            #include "api/memory_abi.h"
            static_assert(sizeof(CUDA_ARRAY_SPARSE_PROPERTIES) == 48);
            static_assert(sizeof(CUDA_ARRAY_MEMORY_REQUIREMENTS) == 32);
            """);
    for (String line : STRUCTURES.lines().toList()) {
      List<String> words = List.of(line.split(" ", -1));
      String ours = "yonder::" + words.get(0);
      String theirs = words.get(1);
      source.append("static_assert(sizeof(%s) == sizeof(%s));\n".formatted(ours, theirs));
      for (String pair : words.subList(2, words.size())) {
        String[] fields = pair.split("=", 2);
        source.append(
            "static_assert(offsetof(%s, %s) == offsetof(%s, %s));\n"
                .formatted(ours, fields[0], theirs, fields[1]));
      }
    }
    Toolkit.find(folder).assertCompiles(source.toString());
  }
}
