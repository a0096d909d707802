#include "gateway/settings.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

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

Endpoint parseServer(const std::string& text, const std::string& blame) {
  Endpoint endpoint{text, kDefaultPort};
  size_t colon = text.rfind(':');
  bool bracketed = text.starts_with('[');
  if (colon != std::string::npos && (!bracketed || text[colon - 1] == ']')) {
    endpoint = {text.substr(0, colon), text.substr(colon + 1)};
  }
  if (bracketed) endpoint.host = trimmed(endpoint.host, "[]");
  // "gpus 14833" is a mistake, though a resolver would take the number for an address.
  bool hasHost = endpoint.host.find_first_not_of("0123456789") != std::string::npos;
  if (!bracketed && text.find(':') != colon) {
    // No group of an IPv6 address has five digits, so that was meant as a port.
    if (text.find('/') == std::string::npos && endpoint.port.size() < 5)
      return {text, kDefaultPort};
    throw Refusal(blame + "\"" + text + "\" is ambiguous: write HOST:PORT or [ADDRESS]:PORT");
  }
  bool isNumber = !endpoint.port.empty() && endpoint.port.size() <= 5 &&
                  endpoint.port.find_first_not_of("0123456789") == std::string::npos;
  int port = isNumber ? std::stoi(endpoint.port) : 0;
  if (!hasHost || port < 1 || port > 65535) {
    throw Refusal(blame + "must be HOST or HOST:PORT, with a port from 1 to 65535");
  }
  return endpoint;
}

std::string withoutByteOrderMark(const std::string& text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return trimmed(text.starts_with(kMark) ? text.substr(kMark.size()) : text);
}

std::string readToken(const std::string& path) {
  constexpr size_t kMostBytes = 4096;
  std::string blame = "YONDER_TOKEN_FILE is \"" + path + "\", which ";
  FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) throw Refusal(blame + "cannot be read: " + std::strerror(errno));
  std::string text(kMostBytes, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file));
  std::fclose(file);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw Refusal(blame + "is UTF-16; save it as UTF-8");
  }
  std::string token = withoutByteOrderMark(text);
  if (token.empty() || text.size() == kMostBytes ||
      !std::all_of(token.begin(), token.end(),
                   [](char each) { return each > ' ' && each <= '~'; })) {
    throw Refusal(blame + "must hold one token and nothing else");
  }
  return token;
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

std::vector<Endpoint> parseServers(const std::string& name, const std::string& value) {
  constexpr const char* kDividers = " \t\r\n,";
  std::string blame = name + " is \"" + value + "\", but ";
  std::vector<Endpoint> servers;
  for (size_t start = value.find_first_not_of(kDividers); start != std::string::npos;) {
    size_t end = value.find_first_of(kDividers, start);
    servers.push_back(parseServer(value.substr(start, end - start), blame));
    start = value.find_first_not_of(kDividers, end);
  }
  if (servers.empty()) throw Refusal(blame + "names no server");
  return servers;
}

std::vector<Endpoint> configuredServers() {
  for (const char* name : {"YONDER_SERVER", "SCUDA_SERVER", "LUPINE_SERVER"}) {
    if (!variable(name).empty()) return parseServers(name, variable(name));
  }
  throw Refusal("no server is named: set YONDER_SERVER to HOST:PORT, or use yonder run");
}

std::string bootId() { return firstLine("/proc/sys/kernel/random/boot_id"); }

std::string configuredToken() {
  std::string path = variable("YONDER_TOKEN_FILE");
  if (path.empty()) return withoutByteOrderMark(variable("YONDER_TOKEN"));
  if (!variable("YONDER_TOKEN").empty()) {
    throw Refusal("both YONDER_TOKEN and YONDER_TOKEN_FILE are set; unset one");
  }
  // Read once, since it may be a pipe, and a recovery must not depend on its still being there.
  static const std::string kToken = readToken(path);
  return kToken;
}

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
