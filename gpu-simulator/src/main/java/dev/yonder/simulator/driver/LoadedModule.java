package dev.yonder.simulator.driver;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.image.Image;
import dev.yonder.simulator.interpreter.Kernel;
import dev.yonder.simulator.interpreter.Program;
import dev.yonder.simulator.interpreter.Slot;
import dev.yonder.simulator.ptx.Parser;
import dev.yonder.simulator.ptx.Source;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A program with handles for itself and its kernels. Guarded by the driver's lock. */
final class LoadedModule {
  final long handle;

  /** A library's module goes only with its library. */
  final boolean inLibrary;

  private final Context context;
  private final Program program;
  private final Map<String, LoadedFunction> functions = new LinkedHashMap<>();
  private final Map<Source.Reference, Long> references = new LinkedHashMap<>();

  LoadedModule(Context context, long image, boolean inLibrary) {
    this.context = context;
    this.inLibrary = inLibrary;
    Source source = Parser.parse(Image.ptx(image, DeviceAttributes.ARCHITECTURE));
    if (source.architecture() > DeviceAttributes.ARCHITECTURE) {
      throw new DriverException(
          Result.INVALID_PTX,
          "the PTX targets sm_%d, but the device is sm_%d"
              .formatted(source.architecture(), DeviceAttributes.ARCHITECTURE));
    }
    program = Program.load(source, context.moduleMemory);
    for (Kernel kernel : program.kernels()) {
      functions.put(
          kernel.name(),
          new LoadedFunction(
              kernel, program.constantBytes(), source.architecture(), context.handles));
    }
    for (Source.Reference reference : source.references()) {
      references.put(reference, context.handles.add(new Reference(reference.isSurface())));
    }
    handle = context.handles.add(this);
  }

  List<LoadedFunction> functions() {
    return List.copyOf(functions.values());
  }

  LoadedFunction function(String name) {
    LoadedFunction function = functions.get(name);
    if (function == null) {
      throw new DriverException(Result.NOT_FOUND);
    }
    return function;
  }

  long reference(String name, boolean isSurface) {
    Long reference = references.get(new Source.Reference(name, isSurface));
    if (reference == null) {
      throw new DriverException(Result.NOT_FOUND);
    }
    return reference;
  }

  Slot variable(String name) {
    return program.variable(name).orElseThrow(() -> new DriverException(Result.NOT_FOUND));
  }

  /** Work that is already submitted can still use its variables. */
  @SuppressWarnings("FutureReturnValueIgnored") // Freeing cannot fail.
  void unload() {
    context.handles.remove(handle, LoadedModule.class);
    for (LoadedFunction function : functions.values()) {
      context.handles.remove(function.functionHandle, LoadedFunction.class);
      context.handles.remove(function.kernelHandle, LoadedFunction.class);
    }
    references.values().forEach(reference -> context.handles.remove(reference, Reference.class));
    context.streams.submitted().thenRun(() -> context.moduleMemory.free(program.region()));
  }
}
