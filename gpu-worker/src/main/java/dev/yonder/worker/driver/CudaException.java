package dev.yonder.worker.driver;

/** A call failed with a CUresult. The stream goes on. */
public final class CudaException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final int result;

  public CudaException(int result) {
    super(Results.name(result), null, false, false);
    this.result = result;
  }

  public static void check(int result) {
    if (result != Results.CUDA_SUCCESS) {
      throw new CudaException(result);
    }
  }

  public static void require(boolean validValue) {
    if (!validValue) {
      throw new CudaException(Results.CUDA_ERROR_INVALID_VALUE);
    }
  }

  public int result() {
    return result;
  }
}
