#pragma once

#include <string>
#include <vector>

#include "base/socket.h"

namespace yonder {

// A variable of the environment, or the empty string.
std::string variable(const char* name);

// Whether a variable is 1, true, yes or on. Throws Refusal for a value that is neither on nor off.
bool isOn(const char* name);

// Each HOST, HOST:PORT or [ADDRESS]:PORT of a list that commas or spaces divide. There is at least
// one. Throws Refusal, naming the variable.
std::vector<Endpoint> parseServers(const std::string& name, const std::string& value);
std::vector<Endpoint> configuredServers();

// YONDER_TOKEN, or what YONDER_TOKEN_FILE holds. Throws Refusal if both are set.
std::string configuredToken();

// The same for all processes of this machine, until it restarts.
std::string bootId();

// YONDER_LEASE, or else a name that only this process has.
std::string leaseName();

// Whether CUDA_VISIBLE_DEVICES leaves the lease's GPU visible.
bool isVisible(const std::string& uuidText);

}  // namespace yonder
