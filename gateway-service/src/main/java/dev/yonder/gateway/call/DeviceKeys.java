package dev.yonder.gateway.call;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.service.Secrets;
import dev.yonder.protocol.v1.Gpu;
import java.util.HexFormat;

/**
 * The device that a program sees. Its UUID and PCI address come from the lease's name and never
 * from the card, so NVML and CUDA agree on them before there is a lease, and on any card.
 */
final class DeviceKeys {
  private static final int PCI_DEVICES_ON_A_BUS = 32;

  private DeviceKeys() {}

  static Message add(Message answer, Gpu gpu, String tenant, String leaseName) {
    String digest = Secrets.hash("yonder device\0" + tenant + "\0" + leaseName);
    int bus = HexFormat.fromHexDigits(digest, 32, 34);
    int device = HexFormat.fromHexDigits(digest, 34, 36) % PCI_DEVICES_ON_A_BUS;
    Message linked =
        gpu.getPcieGeneration() > 0 && gpu.getPcieWidth() > 0
            ? answer
                .with("device.pcie.generation", gpu.getPcieGeneration())
                .with("device.pcie.width", gpu.getPcieWidth())
            : answer;
    return linked
        .with("device.name", gpu.getName())
        .with("device.memory", gpu.getMemoryBytes())
        .with("device.uuid", digest.substring(0, 32))
        // No real device is in this domain.
        .with("device.pci", "fff0:%02x:%02x.0".formatted(bus, device))
        .with("device.major", gpu.getMajor())
        .with("device.minor", gpu.getMinor())
        .with("device.simulated", gpu.getSimulated() ? 1 : 0)
        .with("cuda.version", gpu.getCudaVersion())
        .with("driver.version", gpu.getDriverVersion());
  }
}
