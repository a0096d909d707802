#include "gateway/gateway.h"

#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <thread>

#include "base/messages.h"
#include "gateway/settings.h"
#include "transport/transports.h"

namespace yonder {
namespace {

using namespace std::chrono_literals;

constexpr int kOldestProtocol = 1;
constexpr int kNewestProtocol = 1;
constexpr auto kGatewayTimeout = 4500ms;
constexpr auto kDirectTimeout = 1500ms;
constexpr auto kWorkerTimeout = 60s;
constexpr auto kReattachTimeout = 3s;

// The gateway judges these, so that policy stays out of the client.
constexpr std::pair<const char*, const char*> kOptions[] = {
    {"YONDER_GPUS", "gpus"},
    {"YONDER_MEMORY", "memory"},
    {"YONDER_SMS", "sms"},
    {"YONDER_EXCLUSIVE", "exclusive"},
    {"YONDER_WAIT", "wait"},
    {"YONDER_GPU_MODEL", "gpu-model"},
    {"YONDER_LABELS", "labels"},
    {"YONDER_PLACEMENT", "placement"},
    {"YONDER_PRIORITY", "priority"},
    {"YONDER_MAX_TIME", "max-time"},
    {"YONDER_TRANSPORT", "transport"},
    {"YONDER_NO_JOURNAL", "no-journal"},
    {"YONDER_STANDBY", "standby"},
    {"YONDER_NO_SUSPEND", "no-suspend"},
    {"YONDER_STRICT_REPLAY", "strict-replay"}};

Message request(const char* type) {
  Message message(type);
  message.with("protocol.min", kOldestProtocol).with("protocol.max", kNewestProtocol);
  for (auto [name, option] : kOptions) {
    if (!variable(name).empty()) message.with(std::string("option.") + option, variable(name));
  }
  return message.with("token", configuredToken()).with("lease", leaseName());
}

// The index of the server that answered last, which is asked first.
std::atomic<size_t> lastGateway;

template <class Read>
auto ask(const Message& message, const char* expected, Read read) {
  std::vector<Endpoint> gateways = configuredServers();
  size_t first = lastGateway;
  std::string failures;
  for (size_t tried = 0; tried < gateways.size(); tried++) {
    size_t index = (first + tried) % gateways.size();
    const Endpoint& gateway = gateways[index];
    Clock::time_point start = Clock::now();
    Clock::time_point deadline = start + kGatewayTimeout;
    try {
      Socket socket =
          Socket::connect(gateway, tried + 1 < gateways.size() ? start + kDirectTimeout : deadline);
      Message answer = message.exchange(socket, expected, deadline);
      lastGateway = index;
      return read(gateway, answer);
    } catch (const ConnectionError& error) {
      failures += (tried == 0 ? "" : "; nor at ") + gateway.text() + ": " + error.what();
    } catch (const Refusal& refusal) {
      throw Refusal("the gateway at " + gateway.text() + " refused: " + refusal.what(),
                    refusal.mayPass);
    }
  }
  throw Refusal("cannot reach a gateway at " + failures, true);
}

// Says hello until it is placed. The gateway decides how often, and when to give up.
template <class Read>
Placement askInTurn(Message hello, Read read) {
  using std::chrono::milliseconds;
  constexpr auto kQuietTime = 5s;
  constexpr uint64_t kLongestPauseMs = 10'000;
  Clock::time_point start = Clock::now();
  Clock::time_point patientUntil = start;
  Clock::time_point quietUntil = start;
  milliseconds pause{};
  std::string said;
  for (hello.with("waited.ms", 0);;) {
    std::string obstacle;
    try {
      auto placement = ask(hello, "placed", [&](const Endpoint& gateway, const Message& answer) {
        if (answer.text("type") != "waiting") return std::optional(read(gateway, answer));
        obstacle = answer.text("reason");
        pause = milliseconds(std::min(answer.number("retry.ms"), kLongestPauseMs));
        patientUntil = Clock::now() + milliseconds(answer.number("left.ms"));
        return std::optional<Placement>();
      });
      if (placement.has_value()) return *std::move(placement);
    } catch (const Refusal& refusal) {
      // A place in the queue outlasts a restart of the gateway.
      if (!refusal.mayPass || Clock::now() >= patientUntil) throw;
      obstacle = refusal.what();
    }
    if (obstacle != said && Clock::now() >= quietUntil) {
      say("waiting for a GPU: " + obstacle);
      said = obstacle;
      quietUntil = Clock::now() + kQuietTime;
    }
    std::this_thread::sleep_for(pause);
    hello.with("waited.ms", std::chrono::ceil<milliseconds>(Clock::now() - start).count());
  }
}

// DOMAIN:BUS:DEVICE.FUNCTION in hexadecimal, where the domain and function may be left out.
bool parseBusId(std::string_view text, std::array<unsigned, 3>& parts) {
  parts = {};
  text = text.substr(0, text.find('.'));
  int count = 0;
  for (const char *next = text.data(), *end = next + text.size(); count < 3; next++) {
    parts = {parts[1], parts[2], 0};
    auto parsed = std::from_chars(next, end, parts[2], 16);
    next = parsed.ptr;
    count++;
    if (parsed.ec != std::errc{} || next == end) return parsed.ec == std::errc{} && count >= 2;
    if (*next != ':') return false;
  }
  return false;
}

Lanes openLanes(Socket socket, const Route& route, Message attach, Clock::duration timeout) {
  bool isFirst = !attach.has("reattach") && !attach.has("resume.calls");
  OpenedLane calls =
      openLane(std::move(socket), route, attach.with("lane", 0), isFirst, Clock::now() + timeout);
  auto [side, attached] = openLane(Socket::connect(route.endpoint, Clock::now() + kGatewayTimeout),
                                   route, attach.with("lane", 1), false, Clock::now() + timeout);
  Lanes lanes{std::move(calls.connection), std::move(side), route.relayed};
  if (attached.has("journal.calls")) {
    lanes.journaledCalls = attached.number("journal.calls");
    lanes.journaledSide = attached.number("journal.side");
  }
  return lanes;
}

Lanes reattachBy(const Placement& placement, bool relayed, const Message& attach) {
  const Endpoint& route = relayed ? placement.gateway : placement.node;
  std::string failed = "cannot reach its worker again at " + route.text() + ": ";
  try {
    Lanes lanes = openLanes(Socket::connect(route, Clock::now() + kDirectTimeout), {route, relayed},
                            attach, kReattachTimeout);
    lanes.sameWorker = true;
    return lanes;
  } catch (const Refusal& refusal) {
    throw Refusal(failed + refusal.what(), refusal.mayPass);
  } catch (const ConnectionError& error) {
    // A gateway may be restarting, but a worker does not outlive its node.
    throw Refusal(failed + error.what(), relayed || !error.refused);
  }
}

// A ticket is spent once both lanes are open. From then on, this shows the node who is back.
std::string newSecret() {
  std::array<uint8_t, 32> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0)
    throw Refusal("the kernel gives no random bytes");
  std::string text;
  for (uint8_t byte : bytes) {
    text += "0123456789abcdef"[byte >> 4];
    text += "0123456789abcdef"[byte & 15];
  }
  return text;
}

// Why the gateway ended the client's lease, if it did and can be asked.
std::string whyCancelled(const Placement& placement) {
  try {
    return ask(request("explain").with("client", placement.client), "explained",
               [](const Endpoint&, const Message& answer) { return answer.text("reason"); });
  } catch (const Refusal&) {
    return "";
  }
}

void takeWorker(Placement& placement, const Message& placed) {
  placement.node = {placed.text("node.host"), placed.text("node.port")};
  placement.nodeId = placed.text("node");
  for (const char* key : {"protocol", "ticket", "epoch"})
    placement.attach.with(key, placed.text(key));
  placement.attach.with("secret", newSecret());
}

std::optional<Socket> tryDirect(const Endpoint& node) {
  try {
    return Socket::connect(node, Clock::now() + kDirectTimeout);
  } catch (const ConnectionError&) {
    return std::nullopt;
  }
}

// The usual one, or else any other that is listed.
Socket connectToAGateway(const Endpoint& usual) {
  try {
    return Socket::connect(usual, Clock::now() + kDirectTimeout);
  } catch (const ConnectionError&) {
    for (const Endpoint& other : configuredServers()) {
      if (other.text() == usual.text()) continue;
      if (std::optional<Socket> socket = tryDirect(other)) return *std::move(socket);
    }
    throw;
  }
}

}  // namespace

DeviceIdentity::DeviceIdentity(const Message& answer)
    : name(answer.text("device.name")),
      memoryBytes(answer.number("device.memory")),
      major(static_cast<int>(answer.number("device.major"))),
      minor(static_cast<int>(answer.number("device.minor"))),
      simulated(answer.number("device.simulated") != 0),
      cudaVersion(static_cast<int>(answer.number("cuda.version"))),
      driverVersion(answer.text("driver.version")) {
  const std::string& digits = answer.text("device.uuid");
  std::array<unsigned, 3> pci{};
  if (digits.size() != 2 * uuid.size() || !parseBusId(answer.text("device.pci"), pci)) {
    throw ConnectionError("its answer has a malformed UUID or PCI address");
  }
  for (size_t index = 0; index < uuid.size(); index++) {
    std::from_chars(&digits[2 * index], &digits[2 * index] + 2, uuid[index], 16);
  }
  pciDomain = pci[0];
  pciBus = pci[1];
  pciDevice = pci[2];
  if (answer.has("device.pcie.generation")) {
    pcieGeneration = static_cast<uint32_t>(answer.number("device.pcie.generation"));
    pcieWidth = static_cast<uint32_t>(answer.number("device.pcie.width"));
  }
}

std::string DeviceIdentity::uuidText() const {
  std::string text = "GPU";
  for (size_t index = 0; index < uuid.size(); index++) {
    if (index == 0 || index == 4 || index == 6 || index == 8 || index == 10) text += '-';
    text += "0123456789abcdef"[uuid[index] >> 4];
    text += "0123456789abcdef"[uuid[index] & 15];
  }
  return text;
}

std::string DeviceIdentity::busId() const {
  char text[32];
  std::snprintf(text, sizeof text, "%04X:%02X:%02X.0", pciDomain, pciBus, pciDevice);
  return text;
}

bool DeviceIdentity::hasBusId(const char* text) const {
  std::array<unsigned, 3> parts{};
  return parseBusId(text, parts) && parts == std::array{pciDomain, pciBus, pciDevice};
}

Placement place() {
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  Message hello = request("hello");
  hello.with("pid", getpid()).with("host", host).with("program", program_invocation_short_name);
  checkTransportSettings();
  return askInTurn(hello, [](const Endpoint& gateway, const Message& placed) {
    uint64_t protocol = placed.number("protocol");
    if (protocol < kOldestProtocol || protocol > kNewestProtocol) {
      throw ConnectionError("it chose protocol version " + std::to_string(protocol) +
                            ", which this client does not speak");
    }
    Placement placement{gateway,
                        {},
                        {},
                        placed.number("part"),
                        DeviceIdentity(placed),
                        placed.text("client"),
                        placed.has("journal") && placed.number("journal") != 0,
                        Message("attach")};
    takeWorker(placement, placed);
    return placement;
  });
}

std::string replace(Placement& placement) {
  Message recover = request("recover");
  recover.with("client", placement.client).with("epoch", placement.attach.text("epoch"));
  return ask(recover, "placed", [&](const Endpoint& gateway, const Message& answer) -> std::string {
    placement.gateway = gateway;
    if (answer.text("type") == "waiting") return answer.text("reason");
    if (answer.number("epoch") <= placement.attach.number("epoch")) {
      throw ConnectionError("it answered with an old epoch");
    }
    takeWorker(placement, answer);
    return "";
  });
}

Message sampleGpu() {
  return ask(request("sample"), "sampled",
             [](const Endpoint&, const Message& answer) { return answer; });
}

std::optional<DeviceIdentity> inspect() {
  return ask(request("inspect"), "inspected", [](const Endpoint&, const Message& answer) {
    return answer.number("devices") == 0 ? std::nullopt : std::optional(DeviceIdentity(answer));
  });
}

Lanes attach(const Placement& placement) {
  std::optional<Socket> direct = isOn("YONDER_RELAY") ? std::nullopt : tryDirect(placement.node);
  bool relayed = !direct.has_value();
  const Endpoint& route = relayed ? placement.gateway : placement.node;
  try {
    return openLanes(
        relayed ? Socket::connect(route, Clock::now() + kGatewayTimeout) : std::move(*direct),
        {route, relayed}, placement.attach, kWorkerTimeout);
  } catch (const std::runtime_error& error) {
    throw Refusal(
        "cannot attach to node " + placement.nodeId + " at " + route.text() + ": " + error.what(),
        true);
  }
}

Lanes reattach(const Placement& placement, bool relayed, uint64_t calls, uint64_t side) {
  Message attach = placement.attach;
  attach.with("reattach", 1).with("received.calls", calls).with("received.side", side);
  try {
    return reattachBy(placement, relayed, attach);
  } catch (const Refusal& refusal) {
    if (!placement.journaled && !refusal.mayPass) {
      if (std::string reason = whyCancelled(placement); !reason.empty()) throw Refusal(reason);
    }
    // The gateway may have a way to the node, or know that it is gone.
    if (relayed || placement.journaled || !refusal.mayPass) throw;
    return reattachBy(placement, true, attach);
  }
}

Socket announce(const Placement& placement, bool exiting) {
  Message presence = request("presence");
  if (exiting) presence.with("exiting", 1);
  presence.with("client", placement.client).with("epoch", placement.attach.text("epoch"));
  Socket socket = connectToAGateway(placement.gateway);
  Clock::time_point deadline = Clock::now() + kDirectTimeout;
  if (exiting) {
    presence.write(socket);
  } else {
    presence.exchange(socket, "present", deadline);
  }
  return socket;
}

}  // namespace yonder
