#include "api/entry.h"

#include <set>

#include "base/messages.h"
#include "session/session.h"

namespace yonder {
namespace {

// A program that goes on may repeat the call a million times.
void sayOnce(const std::string& line) {
  static auto& mutex = *new std::mutex;
  static auto& said = *new std::set<std::string>;
  std::lock_guard lock(mutex);
  if (said.insert(line).second) say(line);
}

}  // namespace

Result unsupported(const char* name) {
  sayOnce(std::string(name) + " is not supported");
  return CUDA_ERROR_NOT_SUPPORTED;
}

void refuse(const std::string& what) {
  sayOnce(std::string(thisThread.callName) + " is not supported " + what);
  fail(CUDA_ERROR_NOT_SUPPORTED);
}

Result resultOfException(const char* name) {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  } catch (const ConnectionError&) {
    return CUDA_ERROR_DEVICE_UNAVAILABLE;
  } catch (const ProtocolError& error) {
    if (Session* session = Session::find()) session->link.lose(error.what());
    return CUDA_ERROR_DEVICE_UNAVAILABLE;
  } catch (const std::exception& error) {
    say(std::string(name) + " failed: " + error.what());
    return CUDA_ERROR_UNKNOWN;
  }
}

}  // namespace yonder
