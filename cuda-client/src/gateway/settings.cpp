#include "gateway/settings.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "gateway/handshake.h"

namespace yonder {
namespace {

constexpr const char* kDefaultPort = "14833";

std::string trimmed(const std::string& text, const char* unwanted = " \t\r\n") {
  size_t first = text.find_first_not_of(unwanted);
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_last_not_of(unwanted) - first + 1);
}

std::string firstLine(const char* path) {
  char line[1024] = "";
  if (FILE* file = std::fopen(path, "re")) {
    if (std::fgets(line, sizeof line, file) == nullptr) line[0] = '\0';
    std::fclose(file);
  }
  return trimmed(line);
}

// With the process id, this tells a process from every other since the machine started.
std::string startTime() {
  constexpr int kFieldsAfterName = 20;
  std::string status = firstLine("/proc/self/stat");
  size_t start = status.rfind(')');
  for (int field = 0; field < kFieldsAfterName && start != std::string::npos; field++) {
    start = status.find(' ', start + 1);
  }
  if (start == std::string::npos) return "0";
  return status.substr(start + 1, status.find(' ', start + 1) - start - 1);
}

}  // namespace

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : trimmed(value);
}

bool isOn(const char* name) {
  std::string value = variable(name);
  std::transform(value.begin(), value.end(), value.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  if (value == "1" || value == "true" || value == "yes" || value == "on") return true;
  if (value.empty() || value == "0" || value == "false" || value == "no" || value == "off") {
    return false;
  }
  throw Refusal(std::string(name) + " is \"" + variable(name) + "\", but must be 1 or 0");
}

Endpoint parseServer(const std::string& name, const std::string& value) {
  std::string text = trimmed(value, " \t\r\n,");
  std::string blame = name + " is \"" + value + "\", but ";
  if (text.find(',') != std::string::npos) throw Refusal(blame + "only one server is supported");
  Endpoint endpoint{text, kDefaultPort};
  size_t colon = text.rfind(':');
  bool bracketed = text.starts_with('[');
  if (colon != std::string::npos &&
      (bracketed ? text[colon - 1] == ']' : text.find(':') == colon)) {
    endpoint = {text.substr(0, colon), text.substr(colon + 1)};
  }
  if (bracketed) endpoint.host = trimmed(endpoint.host, "[]");
  bool isNumber = !endpoint.port.empty() && endpoint.port.size() <= 5 &&
                  endpoint.port.find_first_not_of("0123456789") == std::string::npos;
  int port = isNumber ? std::stoi(endpoint.port) : 0;
  if (endpoint.host.empty() || port < 1 || port > 65535) {
    throw Refusal(blame + "must be HOST or HOST:PORT, with a port from 1 to 65535");
  }
  return endpoint;
}

Endpoint configuredServer() {
  for (const char* name : {"YONDER_SERVER", "SCUDA_SERVER", "LUPINE_SERVER"}) {
    if (!variable(name).empty()) return parseServer(name, variable(name));
  }
  throw Refusal("no server is named: set YONDER_SERVER to HOST:PORT, or use yonder run");
}

std::string bootId() { return firstLine("/proc/sys/kernel/random/boot_id"); }

std::string leaseName() {
  std::string name = variable("YONDER_LEASE");
  if (!name.empty()) return name;
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  size_t machine = std::hash<std::string>{}(host + bootId());
  return "process-" + std::to_string(getpid()) + "-" + startTime() + "-" + std::to_string(machine);
}

bool isVisible(const std::string& uuidText) {
  if (std::getenv("CUDA_VISIBLE_DEVICES") == nullptr) return true;
  // The driver stops reading the list at the first entry that names no device.
  std::string list = variable("CUDA_VISIBLE_DEVICES");
  std::string first = trimmed(list.substr(0, list.find(',')));
  return first == "0" || (first.starts_with("GPU-") && uuidText.starts_with(first));
}

}  // namespace yonder
