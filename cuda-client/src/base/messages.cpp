#include "base/messages.h"

#include <unistd.h>

#include <system_error>

namespace yonder {

void say(std::string_view text) {
  std::string line = "yonder: ";
  for (char character : text) {
    line += static_cast<unsigned char>(character) < ' ' || character == 0x7f ? ' ' : character;
  }
  line += '\n';
  [[maybe_unused]] ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

std::string errorText(int errorNumber) { return std::generic_category().message(errorNumber); }

}  // namespace yonder
