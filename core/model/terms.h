// The terms on which a package is judged. A build takes them from its config and stores them in each record,
// so that every later job judges the package in the same way.
#pragma once

#include "core/model/rules.h"

namespace rockpack {

// A fault that the package's author accepts, and why.
struct Waiver {
  enum class Kind {
    symbol,    // `allow_symbols`: the symbol may stay undefined.
    coverage,  // `waive_coverage`: the library may lack the code for `gpu`.
    load,      // `waive_load`: the library or module is not loaded.
    call,      // `skip_calls`: the call is not made on `gpu`.
    finding,   // `waive_static`: the file may fail `check`.
  };

  Kind kind = Kind::finding;
  std::string subject;  // A glob.
  std::string gpu;      // Empty for all.
  std::string check;
  bool partial = false;  // Only some of the library's bundles may lack the GPU.
  std::string reason;

  // What it covers, without the reason, as in "waive_coverage libfoo.so* gfx90a". Evidence stores these
  // names, so that the gate can tell when a run relied on a waiver that has since been removed.
  std::string name() const;
};

// `check_isa: false` is stored as a waiver with this `check`. It accepts only the part of the `platform`
// check that looks at the x86-64 level.
inline constexpr const char* x86_level_waiver = "x86-64 level";

struct Terms {
  std::vector<Waiver> waivers;
  Rules added_rules;  // A config's `rules:`.
  Rules rules;        // The built-in rules, followed by `added_rules`.

  // Null if no waiver of that kind fits.
  template <class Fits>
  const Waiver* find_waiver(Waiver::Kind kind, const Fits& fits) const {
    for (const Waiver& waiver : waivers)
      if (waiver.kind == kind && fits(waiver)) return &waiver;
    return nullptr;
  }
  // The `waive_load` entry for a Python module. One for a package covers every module inside it.
  const Waiver* waiver_for_module(const std::string& module) const;
  bool allows_symbol(const std::string& symbol) const;
  std::vector<std::string> waiver_names() const;
};

// The config's key for each kind, in the order of the enum.
extern const std::vector<std::string> waiver_keys;

}  // namespace rockpack
