package dev.yonder.node.inventory;

import static java.nio.charset.StandardCharsets.UTF_8;
import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR;
import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;

import dev.yonder.protocol.v1.Gpu;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import jcuda.CudaException;
import jcuda.Pointer;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUuuid;
import jcuda.driver.JCudaDriver;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds this machine's GPUs through JCuda, and keeps those that pass a probe. */
public final class CudaInventory {
  private static final Logger log = LoggerFactory.getLogger(CudaInventory.class);
  private static final int PROBE_BYTES = 64 * 1024;
  private static final int NAME_BYTES = 256;

  private CudaInventory() {}

  /** At least one working GPU. Leaves no context, and so holds no device memory. */
  public static List<Gpu> find() {
    NvidiaDriver.load();
    int[] count = new int[1];
    try {
      JCudaDriver.cuInit(0);
      JCudaDriver.cuDeviceGetCount(count);
    } catch (CudaException e) {
      throw new NoGpuException("NVIDIA's driver did not start (" + e.getMessage() + ")");
    }
    List<Gpu> gpus = new ArrayList<>();
    String whyNone = "NVIDIA's driver reports no device";
    for (int ordinal = 0; ordinal < count[0]; ordinal++) {
      try {
        CUdevice device = new CUdevice();
        JCudaDriver.cuDeviceGet(device, ordinal);
        probe(device);
        gpus.add(describe(device));
      } catch (CudaException e) {
        whyNone = "GPU " + ordinal + " failed its probe (" + e.getMessage() + ")";
        log.warn("{}, and is not offered", whyNone);
      }
    }
    if (gpus.isEmpty()) {
      throw new NoGpuException(whyNone);
    }
    return List.copyOf(gpus);
  }

  private static void probe(CUdevice device) {
    byte[] written = new byte[PROBE_BYTES];
    byte[] read = new byte[PROBE_BYTES];
    ThreadLocalRandom.current().nextBytes(written);
    CUcontext context = new CUcontext();
    JCudaDriver.cuCtxCreate(context, 0, device);
    try {
      CUdeviceptr memory = new CUdeviceptr();
      JCudaDriver.cuMemAlloc(memory, PROBE_BYTES);
      JCudaDriver.cuMemcpyHtoD(memory, Pointer.to(written), PROBE_BYTES);
      JCudaDriver.cuMemcpyDtoH(Pointer.to(read), memory, PROBE_BYTES);
    } finally {
      // Frees the memory too.
      JCudaDriver.cuCtxDestroy(context);
    }
    if (!Arrays.equals(written, read)) {
      throw new CudaException("its memory did not return what was written");
    }
  }

  private static Gpu describe(CUdevice device) {
    byte[] name = new byte[NAME_BYTES];
    JCudaDriver.cuDeviceGetName(name, name.length, device);
    long[] memoryBytes = new long[1];
    JCudaDriver.cuDeviceTotalMem(memoryBytes, device);
    int[] cudaVersion = new int[1];
    JCudaDriver.cuDriverGetVersion(cudaVersion);
    CUuuid uuid = new CUuuid();
    JCudaDriver.cuDeviceGetUuid(uuid, device);
    ByteBuffer uuidBytes = ByteBuffer.wrap(uuid.bytes);
    String uuidText = "GPU-" + new UUID(uuidBytes.getLong(), uuidBytes.getLong());
    PcieLink link = PcieLink.of(uuidText);
    return Gpu.newBuilder()
        .setUuid(uuidText)
        .setPcieGeneration(link.generation())
        .setPcieWidth(link.width())
        .setName(new String(name, UTF_8).split("\0", 2)[0])
        .setMemoryBytes(memoryBytes[0])
        .setMajor(attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR))
        .setMinor(attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR))
        .setMultiprocessors(attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT))
        .setCudaVersion(cudaVersion[0])
        .setDriverVersion(NvidiaDriver.version())
        .build();
  }

  private static int attribute(CUdevice device, int attribute) {
    int[] value = new int[1];
    JCudaDriver.cuDeviceGetAttribute(value, attribute, device);
    return value[0];
  }
}
