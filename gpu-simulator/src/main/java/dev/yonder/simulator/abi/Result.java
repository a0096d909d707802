package dev.yonder.simulator.abi;

import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;

/** The values of {@code CUresult}. */
public enum Result {
  SUCCESS(0, "no error"),
  INVALID_VALUE(1, "invalid argument"),
  OUT_OF_MEMORY(2),
  NOT_INITIALIZED(3, "initialization error"),
  DEINITIALIZED(4, "driver shutting down"),
  PROFILER_DISABLED(5),
  PROFILER_NOT_INITIALIZED(6),
  PROFILER_ALREADY_STARTED(7),
  PROFILER_ALREADY_STOPPED(8),
  STUB_LIBRARY(34),
  CALL_REQUIRES_NEWER_DRIVER(36),
  DEVICE_UNAVAILABLE(46),
  NO_DEVICE(100, "no CUDA-capable device is detected"),
  INVALID_DEVICE(101, "invalid device ordinal"),
  DEVICE_NOT_LICENSED(102),
  INVALID_IMAGE(200, "device kernel image is invalid"),
  INVALID_CONTEXT(201, "invalid device context"),
  CONTEXT_ALREADY_CURRENT(202),
  MAP_FAILED(205),
  UNMAP_FAILED(206),
  ARRAY_IS_MAPPED(207),
  ALREADY_MAPPED(208),
  NO_BINARY_FOR_GPU(209, "no kernel image is available for execution on the device"),
  ALREADY_ACQUIRED(210),
  NOT_MAPPED(211),
  NOT_MAPPED_AS_ARRAY(212),
  NOT_MAPPED_AS_POINTER(213),
  ECC_UNCORRECTABLE(214),
  UNSUPPORTED_LIMIT(215),
  CONTEXT_ALREADY_IN_USE(216),
  PEER_ACCESS_UNSUPPORTED(217),
  INVALID_PTX(218, "a PTX JIT compilation failed"),
  INVALID_GRAPHICS_CONTEXT(219),
  NVLINK_UNCORRECTABLE(220),
  JIT_COMPILER_NOT_FOUND(221),
  UNSUPPORTED_PTX_VERSION(222),
  JIT_COMPILATION_DISABLED(223),
  UNSUPPORTED_EXEC_AFFINITY(224),
  UNSUPPORTED_DEVSIDE_SYNC(225),
  CONTAINED(226),
  INVALID_SOURCE(300),
  FILE_NOT_FOUND(301),
  SHARED_OBJECT_SYMBOL_NOT_FOUND(302),
  SHARED_OBJECT_INIT_FAILED(303),
  OPERATING_SYSTEM(304),
  INVALID_HANDLE(400, "invalid resource handle"),
  ILLEGAL_STATE(401),
  LOSSY_QUERY(402),
  NOT_FOUND(500, "named symbol not found"),
  NOT_READY(600, "device not ready"),
  ILLEGAL_ADDRESS(700, "an illegal memory access was encountered"),
  LAUNCH_OUT_OF_RESOURCES(701),
  LAUNCH_TIMEOUT(702),
  LAUNCH_INCOMPATIBLE_TEXTURING(703),
  PEER_ACCESS_ALREADY_ENABLED(704),
  PEER_ACCESS_NOT_ENABLED(705),
  PRIMARY_CONTEXT_ACTIVE(708),
  CONTEXT_IS_DESTROYED(709),
  ASSERT(710, "device-side assert triggered"),
  TOO_MANY_PEERS(711),
  HOST_MEMORY_ALREADY_REGISTERED(712),
  HOST_MEMORY_NOT_REGISTERED(713),
  HARDWARE_STACK_ERROR(714),
  ILLEGAL_INSTRUCTION(715),
  MISALIGNED_ADDRESS(716),
  INVALID_ADDRESS_SPACE(717),
  INVALID_PC(718),
  LAUNCH_FAILED(719, "unspecified launch failure"),
  COOPERATIVE_LAUNCH_TOO_LARGE(720),
  TENSOR_MEMORY_LEAK(721),
  NOT_PERMITTED(800, "operation not permitted"),
  NOT_SUPPORTED(801, "operation not supported"),
  SYSTEM_NOT_READY(802),
  SYSTEM_DRIVER_MISMATCH(803),
  COMPAT_NOT_SUPPORTED_ON_DEVICE(804),
  MPS_CONNECTION_FAILED(805),
  MPS_RPC_FAILURE(806),
  MPS_SERVER_NOT_READY(807),
  MPS_MAX_CLIENTS_REACHED(808),
  MPS_MAX_CONNECTIONS_REACHED(809),
  MPS_CLIENT_TERMINATED(810),
  CDP_NOT_SUPPORTED(811),
  CDP_VERSION_MISMATCH(812),
  STREAM_CAPTURE_UNSUPPORTED(900),
  STREAM_CAPTURE_INVALIDATED(901),
  STREAM_CAPTURE_MERGE(902),
  STREAM_CAPTURE_UNMATCHED(903),
  STREAM_CAPTURE_UNJOINED(904),
  STREAM_CAPTURE_ISOLATION(905),
  STREAM_CAPTURE_IMPLICIT(906),
  CAPTURED_EVENT(907),
  STREAM_CAPTURE_WRONG_THREAD(908),
  TIMEOUT(909),
  GRAPH_EXEC_UPDATE_FAILURE(910),
  EXTERNAL_DEVICE(911),
  INVALID_CLUSTER_SIZE(912),
  FUNCTION_NOT_LOADED(913),
  INVALID_RESOURCE_TYPE(914),
  INVALID_RESOURCE_CONFIGURATION(915),
  KEY_ROTATION(916),
  UNKNOWN(999, "unknown error");

  private final int code;
  private final String description;

  Result(int code) {
    this.code = code;
    this.description = name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }

  Result(int code, String description) {
    this.code = code;
    this.description = description;
  }

  public static Optional<Result> of(int code) {
    return Arrays.stream(values()).filter(result -> result.code == code).findFirst();
  }

  public int code() {
    return code;
  }

  /** The name that cuda.h gives it. */
  public String symbol() {
    return this == SUCCESS ? "CUDA_SUCCESS" : "CUDA_ERROR_" + name();
  }

  public String description() {
    return description;
  }
}
