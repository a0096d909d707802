// Holds device memory for as long as a test wants. It prints "holding", then answers each line of
// input by sending a number to the device and back and printing "ok". Usage: holder [MEBIBYTES]

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>

extern "C" {
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxSetCurrent(void* context);
int cuMemAlloc_v2(unsigned long long* address, size_t bytes);
int cuMemcpyHtoD_v2(unsigned long long to, const void* from, size_t bytes);
int cuMemcpyDtoH_v2(void* to, unsigned long long from, size_t bytes);
}

// Standard error is left to the driver library, so that tests can count its lines.
static void Check(int result, const char* call) {
  if (result == 0) return;
  std::cout << call << " failed with " << result << std::endl;
  std::exit(1);
}

int main(int count, char** arguments) {
  size_t mebibytes = count > 1 ? std::stoul(arguments[1]) : 1;
  void* context = nullptr;
  unsigned long long memory = 0;
  Check(cuInit(0), "cuInit");
  Check(cuDevicePrimaryCtxRetain(&context, 0), "cuDevicePrimaryCtxRetain");
  Check(cuCtxSetCurrent(context), "cuCtxSetCurrent");
  Check(cuMemAlloc_v2(&memory, mebibytes << 20), "cuMemAlloc");
  std::cout << "holding" << std::endl;

  int sent = 0;
  for (std::string line; std::getline(std::cin, line);) {
    int received = 0;
    sent++;
    Check(cuMemcpyHtoD_v2(memory, &sent, sizeof sent), "cuMemcpyHtoD");
    Check(cuMemcpyDtoH_v2(&received, memory, sizeof received), "cuMemcpyDtoH");
    std::cout << (received == sent ? "ok" : "wrong") << std::endl;
  }
}
