// Loads a module of over 3 MB that the given number makes unique, and prints "loaded". Then it runs
// the module's kernel for each line of input, and prints the number that the kernel stored.
// Usage: large_module NUMBER

#include <cstdlib>
#include <iostream>
#include <string>

extern "C" {
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxSetCurrent(void* context);
int cuModuleLoadData(void** module, const void* image);
int cuModuleGetFunction(void** function, void* module, const char* name);
int cuMemAlloc_v2(unsigned long long* address, size_t bytes);
int cuMemcpyDtoH_v2(void* to, unsigned long long from, size_t bytes);
int cuLaunchKernel(void* function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   unsigned sharedBytes, void* stream, void** parameters, void** extra);
}

static void Check(int result, const char* call) {
  if (result == 0) return;
  std::cout << call << " failed with " << result << std::endl;
  std::exit(1);
}

int main(int, char** arguments) {
  std::string code = ".version 7.0\n.target sm_75\n.address_size 64\n" + std::string(3000001, ' ') +
                     ".visible .entry store(.param .u64 address) {\n"
                     ".reg .b64 %rd<3>;\nld.param.u64 %rd1, [address];\nmov.u64 %rd2, " +
                     arguments[1] + ";\nst.global.u64 [%rd1], %rd2;\nret;\n}\n";
  void *context = nullptr, *module = nullptr, *function = nullptr;
  unsigned long long memory = 0, stored = 0;
  Check(cuInit(0), "cuInit");
  Check(cuDevicePrimaryCtxRetain(&context, 0), "cuDevicePrimaryCtxRetain");
  Check(cuCtxSetCurrent(context), "cuCtxSetCurrent");
  Check(cuMemAlloc_v2(&memory, sizeof stored), "cuMemAlloc");
  Check(cuModuleLoadData(&module, code.c_str()), "cuModuleLoadData");
  std::cout << "loaded" << std::endl;

  void* parameters[] = {&memory};
  for (std::string line; std::getline(std::cin, line);) {
    Check(cuModuleGetFunction(&function, module, "store"), "cuModuleGetFunction");
    Check(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, parameters, nullptr), "launch");
    Check(cuMemcpyDtoH_v2(&stored, memory, sizeof stored), "cuMemcpyDtoH");
    std::cout << stored << std::endl;
  }
}
