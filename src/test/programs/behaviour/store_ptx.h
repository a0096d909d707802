// A kernel as text, for the calls that load code.
#pragma once

#include "cases.h"

// store(char unused, int* out, int value) sets *out to value + bias.
constexpr char kPtx[] = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .global .align 4 .u32 bias = 100;
.visible .entry store(.param .u8 unused, .param .u64 out, .param .u32 value) {
  .reg .b32 %r<3>;
  .reg .b64 %rd<2>;
  ld.param.u64 %rd0, [out];
  cvta.to.global.u64 %rd1, %rd0;
  ld.param.u32 %r0, [value];
  ld.global.u32 %r1, [bias];
  add.s32 %r2, %r0, %r1;
  st.global.u32 [%rd1], %r2;
  ret;
}
)";

inline int Store(CUfunction store, int value) {
  Device<> device(1);
  char unused = 0;
  int* out = device;
  void* arguments[] = {&unused, &out, &value};
  CHECK(cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  return device.Read()[0];
}
