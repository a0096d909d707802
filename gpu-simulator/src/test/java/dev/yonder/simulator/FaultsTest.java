package dev.yonder.simulator;

import static dev.yonder.simulator.Cuda.ILLEGAL_ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FaultsTest {
  @AutoClose private final Cuda cuda = new Cuda();

  @ParameterizedTest
  @CsvSource(
      delimiterString = "=>",
      textBlock =
          """
          st.global.u32 [0], 1;               => 700 => write of 4 bytes at global address 0x0
          ld.u32 r, [a+2097152];              => 700 => illegal read
          ld.u32 r, [a+-4];                   => 700 => illegal read
          mov.b64 a, -8; ld.u64 a, [a];       => 700 => address 0xfffffffffffffff8
          atom.add.u32 r, [a+2097152], 1;     => 700 => illegal write
          ld.u32 r, [a+2];                    => 716 => misaligned read
          st.v2.u32 [a+4], {r, r};            => 716 => misaligned write of 8 bytes
          st.shared.u32 [tile+16], 1;         => 700 => shared address 0x10
          st.local.u32 [own+16], 1;           => 700 => local address 0x10
          ld.param.u32 r, [address+8];        => 700 => param address
          st.global.u32 [counter+4], 1;       => 700 => illegal write
          call forever;                       => 700 => stack overflow
          p: .callprototype _ (); call a, p;  => 718 => no such function
          bar.sync 0, 64;                     => 719 => deadlock
          trap;                               => 719 => trap
          """)
  void aFaultIsNamedAndSticky(String instructions, int result, String reason) {
    cuda.launch(kernel(instructions), 1, 1, 0, cuda.allocate(4));
    assertThat(cuda.call("cuCtxSynchronize")).isEqualTo(result);
    assertThat(cuda.call("cuStreamQuery", 0)).isEqualTo(result);
    assertThat(cuda.call("cuEventCreate", cuda.longs(0), 0)).isEqualTo(result);
    assertThat(cuda.diagnostics).singleElement().asString().contains("kernel k", reason);
  }

  @Test
  void noWorkRunsAfterAFault() {
    MemorySegment flag = cuda.pinned(8);
    Semaphore gate = cuda.hold(0);
    cuda.launch(kernel("st.u32 [a], 1;"), 1, 1, 0, 0);
    cuda.ok("cuStreamWriteValue64_v2", 0, flag, 1, 0);
    gate.release();
    assertThat(cuda.call("cuStreamSynchronize", 0)).isEqualTo(ILLEGAL_ADDRESS);
    assertThat(flag.get(JAVA_LONG, 0)).isZero();
  }

  @Test
  void hostMemoryThatIsNotRegisteredIsOutOfReach() {
    MemorySegment host = cuda.longs(0);
    cuda.launch(kernel("st.u32 [a], 1;"), 1, 1, 0, host.address());
    assertThat(cuda.call("cuCtxSynchronize")).isEqualTo(ILLEGAL_ADDRESS);
    assertThat(host.get(JAVA_LONG, 0)).isZero();
  }

  @Test
  void readOnlyMemoryCannotBeWritten() {
    long address = cuda.allocate(4);
    cuda.ok("cuMemSetAccess", address, Cuda.GRANULE, cuda.ints(1, 0, 1), 1);
    cuda.launch(kernel("ld.u32 r, [a];"), 1, 1, 0, address);
    cuda.ok("cuCtxSynchronize");
    cuda.launch(kernel("st.u32 [a], 1;"), 1, 1, 0, address);
    assertThat(cuda.call("cuCtxSynchronize")).isEqualTo(ILLEGAL_ADDRESS);
  }

  @Test
  void memoryUnmappedBeforeAQueuedFillFaults() {
    long address = cuda.allocate(4);
    Semaphore gate = cuda.hold(0);
    cuda.ok("cuMemsetD8Async", address, 1, 4, 0);
    cuda.ok("cuMemUnmap", address, Cuda.GRANULE);
    gate.release();
    assertThat(cuda.call("cuCtxSynchronize")).isEqualTo(ILLEGAL_ADDRESS);
  }

  @Test
  void memoryUnregisteredUnderARunningKernelFaults() {
    MemorySegment flag = cuda.pinned(8);
    cuda.launch(kernel("again: st.volatile.u64 [a], 1; bra again;"), 1, 1, 0, flag.address());
    while (flag.get(JAVA_LONG, 0) == 0) {
      VarHandle.fullFence();
    }
    cuda.ok("cuMemHostUnregister", flag);
    assertThat(cuda.call("cuCtxSynchronize")).isEqualTo(ILLEGAL_ADDRESS);
  }

  private long kernel(String instructions) {
    return cuda.kernel(
        """
        .global .u32 counter;
        .func forever() { call forever; }
        .entry k(.param .u64 address) {
          .reg .b32 r; .reg .b64 a;
          .shared .align 4 .b8 tile[16]; .local .align 4 .b8 own[16];
          ld.param.u64 a, [address];
          %s
        }
        """
            .formatted(instructions));
  }
}
