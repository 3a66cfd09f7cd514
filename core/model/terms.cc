#include "core/model/terms.h"

#include "base/text.h"
#include "rpath/symbols.h"

namespace rockpack {

const std::vector<std::string> waiver_keys = {"allow_symbols", "waive_coverage", "waive_load", "skip_calls",
                                              "waive_static"};

std::string Waiver::name() const {
  std::string text = waiver_keys.at(static_cast<size_t>(kind)) + " " + subject;
  for (const std::string& part : {gpu, check, std::string(partial ? "partial" : "")})
    if (!part.empty()) text += " " + part;
  return text;
}

const Waiver* Terms::waiver_for_module(const std::string& module) const {
  return find_waiver(Waiver::Kind::load, [&](const Waiver& waiver) {
    return !module.empty() && matches_any_glob({waiver.subject, waiver.subject + ".*"}, module);
  });
}

bool Terms::allows_symbol(const std::string& symbol) const {
  return !symbol.empty() && find_waiver(Waiver::Kind::symbol, [&](const Waiver& waiver) {
    // A demangled name may hold brackets, which a glob would misread.
    const std::string readable = demangle(symbol);
    return waiver.subject == readable || matches_glob(waiver.subject, symbol) ||
           matches_glob(waiver.subject, readable);
  });
}

std::vector<std::string> Terms::waiver_names() const {
  std::vector<std::string> names;
  for (const Waiver& waiver : waivers) names.push_back(waiver.name());
  return names;
}

}  // namespace rockpack
