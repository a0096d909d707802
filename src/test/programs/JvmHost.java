import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Arrays;
import java.util.Collections;

/**
 * Uses the driver from a JVM, which has its own address ranges and lives on SIGSEGV. A callback
 * reads what the device wrote.
 */
public final class JvmHost {
  private static final SymbolLookup DRIVER =
      SymbolLookup.libraryLookup("libcuda.so.1", Arena.global());
  private static final MemorySegment OUT = Arena.global().allocate(JAVA_LONG);

  private static volatile int seen;

  public static void main(String[] arguments) throws Throwable {
    call("cuInit", 0);
    call("cuCtxSetCurrent", call("cuDevicePrimaryCtxRetain", OUT.address(), 0));
    long device = call("cuMemAlloc_v2", OUT.address(), 4096);
    long host = call("cuMemAllocHost_v2", OUT.address(), 4096);
    call("cuMemsetD32Async", device, 42, 1024, 0);
    call("cuMemcpyAsync", host, device, 4096, 0);
    MemorySegment callback =
        Linker.nativeLinker()
            .upcallStub(
                MethodHandles.lookup()
                    .findStatic(
                        JvmHost.class, "read", MethodType.methodType(void.class, long.class)),
                FunctionDescriptor.ofVoid(JAVA_LONG),
                Arena.global());
    call("cuLaunchHostFunc", 0, callback.address(), host);
    System.gc();
    call("cuCtxSynchronize");
    try {
      System.out.println(((Object) System.getProperty("no such property")).hashCode());
    } catch (NullPointerException _) {
      System.out.println("the callback saw " + seen);
    }
  }

  static void read(long host) {
    seen = MemorySegment.ofAddress(host).reinterpret(Integer.BYTES).get(JAVA_INT, 0);
  }

  /** Returns what the call left in OUT. */
  private static long call(String name, long... values) throws Throwable {
    MemoryLayout[] layouts =
        Collections.nCopies(values.length, JAVA_LONG).toArray(MemoryLayout[]::new);
    Object result =
        Linker.nativeLinker()
            .downcallHandle(DRIVER.findOrThrow(name), FunctionDescriptor.of(JAVA_INT, layouts))
            .invokeWithArguments(Arrays.stream(values).boxed().toList());
    if (!result.equals(0)) {
      throw new IllegalStateException(name + " gave " + result);
    }
    return OUT.get(JAVA_LONG, 0);
  }
}
