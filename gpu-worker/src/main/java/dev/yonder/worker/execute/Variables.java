package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static java.util.Objects.requireNonNull;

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
  private final Map<Image, GlobalNames> opened = Collections.synchronizedMap(new WeakHashMap<>());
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

  /** Why a copy of memory may be wrong in another worker, once every image has been opened. */
  @Nullable String obstacle() {
    for (Map.Entry<Integer, Image> loaded : machine.code.loaded().entrySet()) {
      GlobalNames found = requireNonNull(opened.get(loaded.getValue()));
      if (found.takesFunctionAddresses()) {
        return "separately compiled device code takes the addresses of functions, which another"
            + " worker would have elsewhere";
      }
      String kernel = found.usesHeap() ? allocatingKernel(loaded.getKey(), found) : null;
      if (kernel != null) {
        return "the kernel %s may allocate from the device's heap, which cannot be copied"
            .formatted(kernel);
      }
    }
    return null;
  }

  /** Only a function that has been described can have been launched. */
  private @Nullable String allocatingKernel(int owner, GlobalNames found) {
    Handles handles = machine.handles;
    for (int child : handles.children(owner)) {
      if (handles.layout(child) != null && found.usesHeap(name(child))) {
        return name(child);
      }
      String below = allocatingKernel(child, found);
      if (below != null) {
        return below;
      }
    }
    return null;
  }

  private String name(int function) {
    try (Arena arena = Arena.ofConfined()) {
      long out = Native.allocate(arena, Long.BYTES);
      long real = machine.handles.real(function);
      check(
          machine.handles.kind(function) == Kind.KERNEL
              ? machine.gpu.driver().cuKernelGetName(out, real)
              : machine.gpu.driver().cuFuncGetName(out, real));
      long text = Native.getLong(out);
      return DeviceOutput.text(text, Native.stringLength(text));
    }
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
        opened.put(image, found);
        image.initialisesAddresses = found.initialisesAddresses();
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
