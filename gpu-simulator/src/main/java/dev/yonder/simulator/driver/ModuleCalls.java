package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverCall.Needs.CONTEXT;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.interpreter.Slot;
import java.util.List;

/** Modules and libraries. Both are compiled whole as they load. */
final class ModuleCalls {
  private final Context context;

  private record Library(LoadedModule module) {}

  ModuleCalls(Context context) {
    this.context = context;
  }

  @DriverCall(CONTEXT)
  void cuModuleLoadDataEx(long moduleOut, long image, int count, long options, long values) {
    DriverException.requireValid(moduleOut != 0);
    Host.setLong(moduleOut, load(image, false, new JitOptions(count, options, values)).handle);
  }

  @DriverCall
  void cuModuleUnload(long module) {
    DriverException.require(!module(module).inLibrary, Result.NOT_PERMITTED);
    module(module).unload();
  }

  @DriverCall
  void cuModuleGetFunction(long functionOut, long module, long name) {
    Host.setLong(functionOut, module(module).function(Host.getString(name)).functionHandle);
  }

  @DriverCall
  void cuModuleGetFunctionCount(long countOut, long module) {
    Host.setInt(countOut, module(module).functions().size());
  }

  @DriverCall
  void cuModuleEnumerateFunctions(long functionsOut, int capacity, long module) {
    List<LoadedFunction> functions = module(module).functions();
    for (int i = 0; i < Math.min(functions.size(), Integer.toUnsignedLong(capacity)); i++) {
      Host.setLong(functionsOut + (long) i * Long.BYTES, functions.get(i).functionHandle);
    }
  }

  @DriverCall
  void cuModuleGetGlobal_v2(long addressOut, long bytesOut, long module, long name) {
    Slot variable = module(module).variable(Host.getString(name));
    Host.setLongIfWanted(addressOut, variable.start());
    Host.setLongIfWanted(bytesOut, variable.bytes());
  }

  /** The library options are hints about the caller's copy of the image, which is not kept. */
  @DriverCall
  void cuLibraryLoadData(
      long libraryOut,
      long image,
      long options,
      long values,
      int count,
      long libraryOptions,
      long libraryValues,
      int libraryCount) {
    DriverException.requireValid(libraryOut != 0);
    LoadedModule module = load(image, true, new JitOptions(count, options, values));
    Host.setLong(libraryOut, context.handles.add(new Library(module)));
  }

  @DriverCall
  void cuLibraryUnload(long library) {
    context.handles.remove(library, Library.class).module().unload();
  }

  @DriverCall
  void cuLibraryGetKernel(long kernelOut, long library, long name) {
    Host.setLong(kernelOut, moduleOf(library).function(Host.getString(name)).kernelHandle);
  }

  @DriverCall
  void cuLibraryGetKernelCount(long countOut, long library) {
    Host.setInt(countOut, moduleOf(library).functions().size());
  }

  @DriverCall
  void cuLibraryEnumerateKernels(long kernelsOut, int capacity, long library) {
    List<LoadedFunction> functions = moduleOf(library).functions();
    for (int i = 0; i < Math.min(functions.size(), Integer.toUnsignedLong(capacity)); i++) {
      Host.setLong(kernelsOut + (long) i * Long.BYTES, functions.get(i).kernelHandle);
    }
  }

  @DriverCall(CONTEXT)
  void cuLibraryGetModule(long moduleOut, long library) {
    Host.setLong(moduleOut, moduleOf(library).handle);
  }

  @DriverCall(CONTEXT)
  void cuLibraryGetGlobal(long addressOut, long bytesOut, long library, long name) {
    cuModuleGetGlobal_v2(addressOut, bytesOut, moduleOf(library).handle, name);
  }

  private LoadedModule load(long image, boolean inLibrary, JitOptions options) {
    DriverException.requireValid(
        options.count() == 0 || (options.options() != 0 && options.values() != 0));
    String error = "";
    try {
      return new LoadedModule(context, image, inLibrary);
    } catch (DriverException refusal) {
      error = refusal.reason().orElse("");
      throw refusal;
    } finally {
      options.writeLogs(error);
    }
  }

  private LoadedModule module(long handle) {
    return context.handles.get(handle, LoadedModule.class);
  }

  private LoadedModule moduleOf(long library) {
    return context.handles.get(library, Library.class).module();
  }
}
