#pragma once

#include <array>
#include <optional>
#include <string>

#include "gateway/handshake.h"
#include "transport/connection.h"

namespace yonder {

// The lease's GPU. Its UUID and PCI address are the lease's own, not the card's.
struct DeviceIdentity {
  explicit DeviceIdentity(const Message& answer);

  std::string uuidText() const;
  std::string busId() const;
  bool hasBusId(const char* text) const;

  std::string name;
  uint64_t memoryBytes;
  std::array<uint8_t, 16> uuid{};
  unsigned pciDomain = 0;
  unsigned pciBus = 0;
  unsigned pciDevice = 0;
  int major;
  int minor;
  bool simulated;
  int cudaVersion;
  std::string driverVersion;
  // The real card's link to its node, or 0 where it is unknown.
  uint32_t pcieGeneration = 0;
  uint32_t pcieWidth = 0;
};

struct Placement {
  Endpoint gateway;
  Endpoint node;
  std::string nodeId;
  // The index of this process's part of the lease's addresses.
  uint64_t part;
  DeviceIdentity device;
  std::string client;
  bool journaled;
  Message attach;
};

struct Lanes {
  std::unique_ptr<Connection> calls;
  std::unique_ptr<Connection> side;
  bool relayed;
  // How much of each lane the worker or its journal has.
  uint64_t journaledCalls = 0;
  uint64_t journaledSide = 0;
  bool sameWorker = false;
};

// These throw Refusal, with a line for the user.

// Takes the lease's GPU.
Placement place();

// Asks for a new worker, and points the placement at it. Returns why there is none yet, or nothing.
std::string replace(Placement& placement);

// What the lease has or would get, without taking it.
std::optional<DeviceIdentity> inspect();

// What that GPU is doing now, as far as the lease may know.
Message sampleGpu();

// Connects to the placement's worker: directly where that can be done, else through the gateway.
Lanes attach(const Placement& placement);

// Connects again to the worker that the client had, saying how much of each lane came from it.
Lanes reattach(const Placement& placement, bool relayed, uint64_t calls, uint64_t side);

// Opens the connection by which a client with no worker stays resumable. The end of one that is
// opened for an exit tells the gateway that the process has gone, and its answer is not waited for.
Socket announce(const Placement& placement, bool exiting = false);

}  // namespace yonder
