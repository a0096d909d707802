package dev.yonder.api.table;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.api.generate.Generator;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The build needs no toolkit, so what it knows of the driver's ABI is checked against one here. */
class HeadersTest {
  private static final Pattern TYPEDEF =
      Pattern.compile("\\*\\s*PFN_(\\w+?)_v(\\d{4,5})(_ptsz|_ptds)?\\)");
  private static final Pattern RESULT =
      Pattern.compile("(?m)^\\s*(CUDA_SUCCESS|CUDA_ERROR_\\w+)\\s*=\\s*(\\d+)");

  /** Ours, the driver's, and pairs of a field of ours and the driver's. */
  private static final String STRUCTURES =
      """
      Uuid CUuuid bytes=bytes
      AccessDescription CUmemAccessDesc locationType=location.type locationId=location.id \
      flags=flags
      EdgeData CUgraphEdgeData
      LaunchAttribute CUlaunchAttribute id=id value=value
      LaunchConfig CUlaunchConfig shape.grid[0]=gridDimX shape.grid[2]=gridDimZ \
      shape.block[0]=blockDimX shape.block[2]=blockDimZ shape.sharedBytes=sharedMemBytes \
      stream=hStream attributes=attrs attributeCount=numAttrs
      KernelNodeParameters CUDA_KERNEL_NODE_PARAMS function=func shape.grid[0]=gridDimX \
      shape.block[0]=blockDimX shape.sharedBytes=sharedMemBytes parameters=kernelParams \
      extra=extra kernel=kern context=ctx
      CopyNodeParameters CUDA_MEMCPY_NODE_PARAMS flags=flags context=copyCtx \
      box.source.x=copyParams.srcXInBytes box.source.y=copyParams.srcY \
      box.source.z=copyParams.srcZ box.source.level=copyParams.srcLOD \
      box.source.memoryType=copyParams.srcMemoryType box.source.host=copyParams.srcHost \
      box.source.device=copyParams.srcDevice box.source.array=copyParams.srcArray \
      box.source.pitch=copyParams.srcPitch box.source.height=copyParams.srcHeight \
      box.destination.x=copyParams.dstXInBytes \
      box.destination.memoryType=copyParams.dstMemoryType \
      box.destination.host=copyParams.dstHost box.destination.device=copyParams.dstDevice \
      box.destination.height=copyParams.dstHeight box.width=copyParams.WidthInBytes \
      box.height=copyParams.Height box.depth=copyParams.Depth
      FillNodeParameters CUDA_MEMSET_NODE_PARAMS_v2 destination=dst pitch=pitch value=value \
      elementBytes=elementSize width=width height=height context=ctx
      HostNodeParameters CUDA_HOST_NODE_PARAMS_v2 function=fn data=userData
      ChildNodeParameters CUDA_CHILD_GRAPH_NODE_PARAMS graph=graph ownership=ownership
      NodeParameters CUgraphNodeParams type=type kernel=kernel copy=memcpy fill=memset host=host \
      child=graph event=eventRecord.event allocation=alloc freed=free.dptr batch=memOp \
      conditional=conditional
      AllocationNodeParameters CUDA_MEM_ALLOC_NODE_PARAMS_v2 pool.type=poolProps.allocType \
      pool.handleTypes=poolProps.handleTypes pool.locationType=poolProps.location.type \
      pool.locationId=poolProps.location.id access=accessDescs accessCount=accessDescCount \
      size=bytesize address=dptr
      BatchNodeParameters CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 context=ctx count=count \
      operations=paramArray flags=flags
      ConditionalNodeParameters CUDA_CONDITIONAL_NODE_PARAMS condition=handle type=type \
      count=size bodies=phGraph_out context=ctx
      InstantiateParameters CUDA_GRAPH_INSTANTIATE_PARAMS flags=flags uploadStream=hUploadStream \
      errorNode=hErrNode_out result=result_out
      UpdateResult CUgraphExecUpdateResultInfo result=result node=errorNode fromNode=errorFromNode
      MemoryOperation CUstreamBatchMemOpParams type=operation address=waitValue.address \
      value=waitValue.value64 flags=waitValue.flags barrierFlags=memoryBarrier.flags
      DeviceLaunch CUDA_LAUNCH_PARAMS function=function shape.grid[0]=gridDimX stream=hStream \
      parameters=kernelParams
      DeviceProperties CUdevprop values[0]=maxThreadsPerBlock values[13]=textureAlign
      Affinity CUexecAffinityParam type=type multiprocessors=param.smCount.val
      ContextParameters CUctxCreateParams affinities=execAffinityParams \
      affinityCount=numExecAffinityParams graphics=cigParams
      Resource CUdevResource type=type multiprocessors=sm
      """;

  private final CallTable table = CallTable.driver();
  private Toolkit toolkit;

  @BeforeEach
  void findToolkit(@TempDir Path folder) throws IOException, InterruptedException {
    toolkit = Toolkit.find(folder);
  }

  @Test
  void everyDeclaredRowHasItsTypedefsVersionAndArgumentSizes() throws Exception {
    StringBuilder source =
        new StringBuilder(
            """
            #define __CUDA_API_VERSION_INTERNAL // Declares the older versions too.
            #include <cudaTypedefs.h>
            #include <type_traits>
            // Their header is not part of every toolkit.
            using PFN_cuProfilerStart_v4000 = CUresult (*)();
            using PFN_cuProfilerStop_v4000 = CUresult (*)();
            template <int...> struct Sizes;
            template <class... Arguments>
            Sizes<sizeof(Arguments)...>* sizesOf(CUresult (*)(Arguments...));
            """);
    List<Row> rows = declaredRows();
    for (Row row : rows) {
      source.append(
          "static_assert(std::is_same_v<decltype(sizesOf(PFN_%s_v%d{})), Sizes<%s>*>, \"%s\");\n"
              .formatted(
                  row.baseName(),
                  row.since(),
                  table.resolve(row).arguments().stream()
                      .map(argument -> String.valueOf(argument.size()))
                      .collect(joining(", ")),
                  row.name()));
    }
    assertThat(rows).isNotEmpty();
    toolkit.assertCompiles(source.toString());
  }

  @Test
  void everyTypedefHasARow() throws IOException {
    Set<String> rows =
        table.exported().stream().map(row -> row.baseName() + " " + row.since()).collect(toSet());
    assertThat(
            TYPEDEF
                .matcher(toolkit.read("cudaTypedefs.h"))
                .results()
                .filter(typedef -> typedef.group(3) == null)
                .map(typedef -> typedef.group(1) + " " + typedef.group(2))
                .toList())
        .isNotEmpty()
        .filteredOn(typedef -> !rows.contains(typedef))
        .as("typedefs with no row in driver.calls")
        .isEmpty();
  }

  @Test
  void aDeclaredRowHasAPerThreadVariantWhereTheDriverHasOne() throws IOException {
    Map<String, String> suffixes =
        TYPEDEF
            .matcher(toolkit.read("cudaTypedefs.h"))
            .results()
            .filter(typedef -> typedef.group(3) != null)
            .collect(toMap(typedef -> typedef.group(1), typedef -> typedef.group(3), (a, _) -> a));
    assertThat(declaredRows())
        .allSatisfy(
            row ->
                assertThat(row.perThreadName().orElse(row.name()))
                    .isEqualTo(row.name() + suffixes.getOrDefault(row.baseName(), "")));
  }

  @Test
  void theResultCodesAreThoseOfCudaH() throws IOException {
    assertThat(ResultCode.all())
        .map(code -> code.name() + " " + code.value())
        .containsExactlyInAnyOrderElementsOf(
            RESULT
                .matcher(toolkit.read("cuda.h"))
                .results()
                .map(code -> code.group(1) + " " + code.group(2))
                .toList());
  }

  @Test
  void theClientsStructuresHaveTheDriversSizesAndOffsets() throws Exception {
    Generator.main(new String[] {"client", toolkit.folder().toString()});
    StringBuilder source =
        new StringBuilder("#include <cuda.h>\n#include <cstddef>\n#include \"api/abi.h\"\n");
    for (String line : STRUCTURES.lines().toList()) {
      List<String> words = List.of(line.split(" ", -1));
      String ours = "yonder::" + words.get(0);
      String theirs = words.get(1);
      source.append("static_assert(sizeof(%s) == sizeof(%s));\n".formatted(ours, theirs));
      for (String pair : words.subList(2, words.size())) {
        String[] fields = pair.split("=", 2);
        source.append(
            """
            static_assert(offsetof(%1$s, %2$s) == offsetof(%3$s, %4$s));
            static_assert(sizeof(%1$s{}.%2$s) == sizeof(%3$s{}.%4$s));
            """
                .formatted(ours, fields[0], theirs, fields[1]));
      }
    }
    toolkit.assertCompiles(source.toString());
  }

  private List<Row> declaredRows() {
    return table.exported().stream().filter(row -> table.resolve(row).declared()).toList();
  }
}
