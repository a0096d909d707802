package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.checkpoint.GlobalNames;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.driver.Results;
import java.lang.foreign.Arena;
import java.lang.ref.Reference;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/** Finds the globals of the loaded images, as cuts need them. For the executing thread. */
final class Variables {
  private static final int COMPUTE_CAPABILITY_MAJOR = 75;

  private final Machine machine;
  private final Set<Image> linked =
      Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));
  private volatile boolean busy;
  private volatile @Nullable RuntimeException failure;

  Variables(Machine machine) {
    this.machine = machine;
  }

  /** Null if the module or library has no global of that name. */
  static Image.@Nullable Variable find(Machine machine, int owner, String name) {
    try (Arena arena = Arena.ofConfined()) {
      long out = Native.allocate(arena, 2 * Long.BYTES);
      long text = arena.allocateFrom(name).address();
      Driver driver = machine.gpu.driver();
      long real = machine.handles.real(owner);
      int result =
          machine.handles.kind(owner) == Kind.MODULE
              ? driver.cuModuleGetGlobal_v2(out, out + 8, real, text)
              : driver.cuLibraryGetGlobal(out, out + 8, real, text);
      // A library with no code for this device has nothing that a kernel could have written.
      if (result == Results.CUDA_ERROR_NOT_FOUND
          || result == Results.CUDA_ERROR_NO_BINARY_FOR_GPU) {
        return null;
      }
      check(result);
      return new Image.Variable(name, Native.getLong(out), Native.getLong(out + 8));
    }
  }

  /** Whether images are being opened in the background, which may take seconds. */
  boolean isBusy() {
    return busy;
  }

  /** Takes one step, unless every image's globals are known. Says whether it did. */
  boolean findMore() {
    RuntimeException failed = failure;
    if (failed != null) {
      failure = null;
      throw new IllegalStateException(failed.toString(), failed);
    }
    for (Map.Entry<Integer, Image> loaded : machine.code.loaded().entrySet()) {
      Image image = loaded.getValue();
      Set<String> names = image.globalNames;
      if (names == null) {
        openImages();
        return true;
      }
      if (image.variables == null) {
        image.variables =
            names.stream()
                .map(name -> find(machine, loaded.getKey(), name))
                .filter(Objects::nonNull)
                .toList();
        return true;
      }
    }
    return false;
  }

  boolean hasLinkedFunctionAddresses() {
    return machine.code.loaded().values().stream().anyMatch(linked::contains);
  }

  private void openImages() {
    int major = major();
    List<Image> unopened =
        machine.code.loaded().values().stream().filter(each -> each.globalNames == null).toList();
    unopened.forEach(Image::outliveItsModule);
    busy = true;
    Thread.ofPlatform().daemon().name("images").start(() -> open(unopened, major));
  }

  private void open(List<Image> images, int major) {
    try {
      for (Image image : images) {
        GlobalNames found = GlobalNames.in(image.bytes(), major);
        if (found.takesFunctionAddresses()) {
          linked.add(image);
        }
        image.globalNames = found.names();
      }
    } catch (RuntimeException e) {
      failure = e;
    } finally {
      Reference.reachabilityFence(images);
      busy = false;
    }
  }

  private int major() {
    try (Arena arena = Arena.ofConfined()) {
      long out = Native.allocate(arena, Integer.BYTES);
      check(machine.gpu.driver().cuDeviceGetAttribute(out, COMPUTE_CAPABILITY_MAJOR, Gpu.DEVICE));
      return Native.getInt(out);
    }
  }
}
