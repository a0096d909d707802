package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverException.requireValid;

import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.memory.AddressSpace;
import dev.yonder.simulator.work.Buffer;
import dev.yonder.simulator.work.Operation;

/** Checks the addresses of copies and fills, for streams and graphs alike. */
final class Transfers {
  private final Context context;
  private final AddressSpace space;

  Transfers(Context context) {
    this.context = context;
    this.space = context.device.space();
  }

  Buffer device(long address, long bytes, boolean write) {
    space.pieces(address, bytes, write, Result.INVALID_VALUE);
    return new Buffer.OnDevice(address);
  }

  /** An address that the device does not know is taken to be pageable host memory. */
  Buffer any(long address, long bytes, boolean write) {
    return bytes == 0 || space.find(address) != null || context.virtualMemory.isReserved(address)
        ? device(address, bytes, write)
        : new Buffer.Pageable(Host.at(address, bytes));
  }

  Operation fill(long address, int value, int elementBytes, long width, long rows, long pitch) {
    requireValid(elementBytes == 1 || elementBytes == 2 || elementBytes == 4);
    requireValid(
        address % elementBytes == 0 && width >= 0 && width < Long.MAX_VALUE / elementBytes);
    long rowBytes = width * elementBytes;
    requireValid(rows == 1 || (rows > 1 && rowBytes > 0 && pitch >= rowBytes));
    requireValid(rows == 1 || pitch % elementBytes == 0);
    for (long row = 0; row < rows; row++) {
      device(address + row * pitch, rowBytes, true);
    }
    return new Operation.Fill(address, value, elementBytes, rowBytes, rows, pitch);
  }
}
