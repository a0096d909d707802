package dev.yonder.simulator.abi;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Exports a void method as the driver symbol of the same name. Pointers, handles and sizes are
 * {@code long}; enums and 32-bit integers are {@code int}. Returning is CUDA_SUCCESS, and a {@link
 * DriverException} is any other result.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface DriverCall {
  Needs value() default Needs.HEALTH;

  /** What must hold before a call may run. Each includes those before it. */
  enum Needs {
    NOTHING,
    /** cuInit has been called. */
    INIT,
    /** The device has had no fault. */
    HEALTH,
    /** The context is current in the calling thread. */
    CONTEXT
  }
}
