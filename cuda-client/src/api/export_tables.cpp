// The undocumented tables that cuGetExportTable hands to NVIDIA's own libraries. Each is an array
// of 8-byte slots, whose first is its size in bytes, except in the storage table.
#include <cstdio>

#include "api/context_storage.h"
#include "api/entry.h"
#include "api/modules.h"
#include "api/startup_check.h"
#include "driver_api.h"

namespace yonder {
namespace {

constexpr std::string_view kRuntimeTable = "6bd5fb6c5bf4e74a8987d93912fd9df9";
constexpr std::string_view kCheckTable = "d4082055bde6704b8d34ba123c66e1f2";
constexpr std::string_view kStorageTable = "c693336e1121df11a8c368f355d89593";

// cuBLAS crashes without this table, and carries on when its slots fail.
constexpr std::string_view kOptionalTable = "1734dc26800d47458726c0f1e7dd8bca";

struct Table {
  std::string_view id;
  size_t bytes;
  std::map<size_t, void*> functions;
};

const void* findTable(std::string_view id);

Result getPrimaryContext(Handle* context, int32_t device) {
  return enter("the primary context's slot", [&] {
    requireDevice(device);
    *context = Session::get().objects.contextHandle(kPrimaryContext);
    return CUDA_SUCCESS;
  });
}

template <size_t kCount>
Result getToolsFlags(void** flags, size_t* count) {
  static uint32_t zeros[kCount];
  *flags = zeros;
  *count = kCount;
  return CUDA_SUCCESS;
}

Result getCurrentContext(Handle* context) {
  return enter("the current context's slot", [&] { return api::cuCtxGetCurrent(context); });
}

template <class Use>
Result useStorage(Handle context, Use use) {
  const Session* session = Session::find();
  if (session == nullptr) return CUDA_ERROR_NOT_INITIALIZED;
  bool meansCurrent = context == nullptr || addressOf(context) == UINT64_MAX;
  if (meansCurrent && !thisThread.hasContext()) return CUDA_ERROR_INVALID_CONTEXT;
  uint32_t number = meansCurrent ? thisThread.context : session->objects.numberOfContext(context);
  if (number == kNoContext) return CUDA_ERROR_INVALID_CONTEXT;
  return use(ContextStorage::instance(),
             session->contexts[number].green != 0 ? kPrimaryContext : number);
}

Result putInContext(Handle context, void* key, void* value, ContextStorage::Destructor destructor) {
  return useStorage(context, [&](ContextStorage& storage, uint32_t number) {
    storage.put(number, key, value, destructor);
    return CUDA_SUCCESS;
  });
}

Result eraseFromContext(Handle context, void* key) {
  return useStorage(context, [&](ContextStorage& storage, uint32_t number) {
    storage.erase(number, key);
    return CUDA_SUCCESS;
  });
}

Result getFromContext(void** value, Handle context, void* key) {
  return useStorage(context, [&](ContextStorage& storage, uint32_t number) {
    return storage.get(number, key, value) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
  });
}

Result getContextKind(Handle, uint32_t* kind, void**) {
  *kind = 0;
  return CUDA_SUCCESS;
}

uint32_t returnZero() { return 0; }

Result startupCheck(uint32_t version, uint64_t time, Md2Digest* answer) {
  return enter("the start-up check", [&] {
    CheckedAddresses addresses{findTable(kRuntimeTable), findTable(kCheckTable),
                               reinterpret_cast<void*>(&startupCheck)};
    *answer = answerStartupCheck(version, time, addresses, Session::get().identity);
    return CUDA_SUCCESS;
  });
}

Result getContextId(Handle context, uint64_t* id) {
  return enter("cuCtxGetId", [&] { return api::cuCtxGetId(context, id); });
}

// The driver gives an inner object, for the next slot. Here the stream's id stands for it.
Result getStreamObject(Handle, Handle stream, uint64_t* object, uint64_t) {
  return enter("cuStreamGetId", [&] { return api::cuStreamGetId(stream, object); });
}

Result getStreamObjectId(Handle, uint64_t object, uint64_t* id) {
  *id = object;
  return CUDA_SUCCESS;
}

// The driver's record of a kernel is its CUfunction. Returns how many there were.
uint32_t visitKernels(Handle, Handle module, void (*visit)(void*, Handle, const char*),
                      void* user) {
  std::vector<std::pair<Handle, const char*>> kernels;
  enter("the module's kernels' slot", [&] {
    Call call(Needs::kInit);
    for (Handle function : functionsOf(call, module)) {
      kernels.emplace_back(function, describe(call, call.findFunction(function)).name.c_str());
    }
    return CUDA_SUCCESS;
  });
  for (auto [function, name] : kernels) {
    if (visit != nullptr) visit(user, function, name);
  }
  return kernels.size();
}

template <class Function>
std::pair<const size_t, void*> slot(size_t index, Function* function) {
  return {index, reinterpret_cast<void*>(function)};
}

std::vector<Table> describeTables() {
  return {
      {kRuntimeTable, 104, {slot(2, getPrimaryContext)}},
      {"a094798c2e742e7493f20800200c0a66",
       56,
       {slot(2, getToolsFlags<1024>), slot(6, getToolsFlags<14>)}},
      {"42d85a8123f6cb478298f6e78a3aecdc", 24, {slot(2, getCurrentContext)}},
      {kStorageTable,
       32,
       {slot(0, putInContext), slot(1, eraseFromContext), slot(2, getFromContext)}},
      {"263e88607cd2614392f6bbd5006dfa7e", 120, {slot(2, getContextKind), slot(3, returnZero)}},
      {kCheckTable, 24, {slot(1, startupCheck)}},
      {"21318c60971432488ca641ff7324c8f2",
       744,
       {slot(4, getContextId), slot(39, getStreamObjectId), slot(51, getStreamObject)}},
      {kOptionalTable, 136, {}},
      {"6e163fbeb958444d835ce182aff1991e", 792, {slot(7, visitKernels)}},
  };
}

// Every other slot is a function of its own, so that it can say which it is.
constexpr size_t kUnknownSlots = 320;

struct Tables {
  std::map<std::string_view, std::vector<void*>> slots;
  std::vector<std::string> unknownNames;
};

const Tables& tables();

template <size_t kIndex>
Result unknownSlot() {
  return unsupported(tables().unknownNames[kIndex].c_str());
}

Result declineQuietly() { return CUDA_ERROR_NOT_SUPPORTED; }

template <size_t... kIndexes>
Tables* buildTables(std::index_sequence<kIndexes...>) {
  const std::array<Result (*)(), sizeof...(kIndexes)> unknown{unknownSlot<kIndexes>...};
  auto* built = new Tables;
  for (const Table& table : describeTables()) {
    std::vector<void*>& slots = built->slots[table.id];
    for (size_t index = 0; index < table.bytes / sizeof(void*); index++) {
      if (table.functions.contains(index)) {
        slots.push_back(table.functions.at(index));
      } else if (index == 0) {
        slots.push_back(pointerTo(table.bytes));
      } else if (table.id == kOptionalTable) {
        slots.push_back(reinterpret_cast<void*>(declineQuietly));
      } else {
        slots.push_back(reinterpret_cast<void*>(unknown.at(built->unknownNames.size())));
        built->unknownNames.push_back("slot " + std::to_string(index) + " of export table " +
                                      std::string(table.id));
      }
    }
  }
  return built;
}

const Tables& tables() {
  static const Tables& built = *buildTables(std::make_index_sequence<kUnknownSlots>{});
  return built;
}

const void* findTable(std::string_view id) {
  auto table = tables().slots.find(id);
  return table == tables().slots.end() ? nullptr : static_cast<const void*>(table->second.data());
}

}  // namespace

// Libraries ask for tables that they can do without, so an unknown one is refused quietly.
Result api::cuGetExportTable(const void** table, const Uuid* id) {
  require(table != nullptr && id != nullptr);
  char digits[2 * sizeof id->bytes + 1];
  for (size_t index = 0; index < sizeof id->bytes; index++) {
    std::snprintf(digits + 2 * index, 3, "%02x", id->bytes[index]);
  }
  *table = findTable(digits);
  return *table != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

}  // namespace yonder
