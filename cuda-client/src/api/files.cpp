#include "api/files.h"

#include <cstdio>
#include <memory>

#include "session/failure.h"

namespace yonder {
namespace {

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

}  // namespace

std::string readFile(const char* path) {
  require(path != nullptr);
  File file(std::fopen(path, "rbe"), std::fclose);
  if (!file) fail(CUDA_ERROR_FILE_NOT_FOUND);
  std::string bytes;
  char buffer[4096];
  while (std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    bytes.append(buffer, std::fread(buffer, 1, sizeof buffer, file.get()));
  }
  if (std::ferror(file.get()) != 0) fail(CUDA_ERROR_FILE_NOT_FOUND);
  return bytes;
}

void writeFile(const char* path, std::string_view bytes) {
  require(path != nullptr);
  File file(std::fopen(path, "wbe"), std::fclose);
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fflush(file.get()) != 0) {
    fail(CUDA_ERROR_OPERATING_SYSTEM);
  }
}

}  // namespace yonder
