package dev.yonder.simulator;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Corners of the instruction set. Each row leaves 32 bits in r, or 64 bits in d. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class InstructionsTest {
  @AutoClose private final Cuda cuda = new Cuda();
  private final long out = cuda.allocate(8);

  @ParameterizedTest
  @CsvSource(
      delimiterString = "=>",
      textBlock =
          """
          add.sat.s32 r, 2147483647, 5;                           => 7fffffff
          mul.wide.s32 d, -2, 3;                                  => fffffffffffffffa
          mul.hi.u32 r, -1, -1;                                   => fffffffe
          mul24.lo.s32 r, 0xFFFFFF, 2;                            => fffffffe
          div.u32 r, 5, 0;                                        => ffffffff
          add.cc.u32 r, -1, 1; addc.cc.u32 r, -1, 0; addc.u32 r, 0, 0; => 1
          sub.cc.u64 d, 0, 1; subc.u64 d, 5, 2;                   => 2
          sad.s32 r, -3, 4, 10;                                   => 11
          dp4a.s32.u32 r, 0x01FF, 0x02FF, 300;                    => 2f
          shl.b32 r, 1, 32;                                       => 0
          shl.b64 d, 1, 64;                                       => 0
          shr.s32 r, -8, 200;                                     => ffffffff
          shf.r.clamp.b32 r, 1, 2, 40;                            => 2
          bfe.s32 r, 0xF0, 4, 4;                                  => ffffffff
          bfe.u32 r, 0xF0000000, 30, 8;                           => 3
          bfi.b32 r, 0xFF, 0x10000, 4, 4;                         => 100f0
          bfind.s32 r, -5;                                        => 2
          bfind.shiftamt.u32 r, 0;                                => ffffffff
          fns.b32 r, 0xAAAAAAAA, 2, 2;                            => 5
          fns.b32 r, 0xAAAAAAAA, 2, -1;                           => 1
          prmt.b32 r, 0x44332280, 0x88776655, 0x8470;             => ff558880
          lop3.b32 r, 0xF0, 0xCC, 0xAA, 0xE8;                     => e8
          add.rz.f32 r, 0f3F800000, 0fB0000000;                   => 3f7fffff
          add.rm.f32 r, 0f3F800000, 0fBF800000;                   => 80000000
          mul.rz.f32 r, 0f7F000000, 0f7F000000;                   => 7f7fffff
          mul.ftz.f32 r, 0f00800000, 0f3F000000;                  => 0
          add.sat.f32 r, 0.75, 0.75;                              => 3f800000
          div.rn.f32 r, 0.0, 0.0;                                 => 7fffffff
          min.f32 r, 0f7FC00000, 2.0;                             => 40000000
          ex2.approx.f32 r, 3.0;                                  => 41000000
          lg2.approx.f32 r, 8.0;                                  => 40400000
          copysign.f32 r, -1.0, 2.0;                              => c0000000
          cvt.rni.s32.f32 r, 2.5;                                 => 2
          cvt.rmi.s32.f32 r, -0.5;                                => ffffffff
          cvt.rzi.u32.f32 r, -7.0;                                => 0
          cvt.rzi.s32.f64 r, 1e30;                                => 7fffffff
          cvt.rzi.s32.f32 r, 0f7FC00000;                          => 0
          cvt.rzi.u64.f64 d, 1e19;                                => 8ac7230489e80000
          cvt.rzi.u64.f64 d, 1e30;                                => ffffffffffffffff
          cvt.rp.f32.s32 r, 16777217;                             => 4b800001
          cvt.rz.f32.u64 r, -1;                                   => 5f7fffff
          cvt.rm.f32.f64 r, 0.1;                                  => 3dcccccc
          cvt.sat.u8.s32 r, 300;                                  => ff
          cvt.s32.s8 r, 0x80;                                     => ffffff80
          {.reg .b16 h; cvt.rn.f16.f32 h, 1.5; mov.b32 r, {h, h};} => 3e003e00
          setp.ltu.f32 p, 0f7FC00000, 1.0; selp.b32 r, 1, 2, p;   => 1
          setp.ne.f32 p, 0f7FC00000, 1.0; selp.b32 r, 1, 2, p;    => 2
          setp.lo.u32 p|q, 1, -1; setp.eq.and.s32 p, 1, 1, !q; @p mov.b32 r, 7; @!p mov.b32 r, 8; => 7
          set.gt.u32.s32 r, 1, -1;                                => ffffffff
          slct.b32.s32 r, 1, 2, -1;                               => 2
          testp.subnormal.f32 p, 0f00000001; selp.b32 r, 1, 2, p; => 1
          {.reg .b32 r; mov.b32 r, 5;}                            => 0
          t: .branchtargets a, b; brx.idx 1, t; a: add.s32 r, r, 1; b: add.s32 r, r, 2; => 2
          .shared .b32 s; st.u32 [s], 9; cvta.shared.u64 d, s; ld.u32 r, [d]; mov.b64 d, 0; => 9
          """)
  void givesWhatTheInstructionSetSays(String instructions, String expected) {
    long kernel =
        cuda.kernel(
            """
            .entry k(.param .u64 out) {
              .reg .b32 r; .reg .b64 d, wide, to; .reg .pred p, q;
              mov.b32 r, 0; mov.b64 d, 0;
              %s
              cvt.u64.u32 wide, r; or.b64 d, d, wide;
              ld.param.u64 to, [out]; st.global.u64 [to], d;
            }
            """
                .formatted(instructions));
    cuda.launch(kernel, 1, 1, 0, out);
    assertThat(Long.toHexString(cuda.download(out, 8).get(JAVA_LONG, 0))).isEqualTo(expected);
  }
}
