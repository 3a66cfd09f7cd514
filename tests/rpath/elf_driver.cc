// Gives pytest the parts of rpath/ that no command reaches directly, so that the real loader can judge them.
#include <fmt/core.h>

#include "base/error.h"
#include "base/file.h"
#include "rpath/edit.h"
#include "rpath/sections.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

void save(const Content& content, const fs::path& path) {
  OutputFile output(path, 0777);
  output.append(content);
  output.commit();
}

// The section `pointers` aims at blobs in the section `blobs`. Keeps the first bytes of each, back to back.
void shrink_blobs(const std::string& input, const std::string& output) {
  constexpr uint64_t kept = 32;
  const Content content = Content::of_file(input);
  RangeEdit range;
  std::vector<uint64_t> slots;
  for (const Section& section : read_sections(content, input)) {
    if (section.name == "blobs") range = {section.address, section.size};
    for (uint64_t at = 0; section.name == "pointers" && at < section.size; at += 8)
      slots.push_back(section.address + at);
  }
  ElfEdits edits{.rpath = "$ORIGIN/a/folder/with/a/long/name"};
  const std::vector<std::optional<uint64_t>> targets = read_pointers(content, slots, input);
  for (size_t i = 0; i < slots.size(); ++i) {
    edits.pointers.push_back({slots[i], range.address + range.replacement.size()});
    range.replacement.append(mapped_from(content, targets[i].value(), input).value().slice(0, kept));
  }
  edits.ranges.push_back(range);
  if (const auto reason = why_unsafe(content, edits, input)) fmt::print("unsafe: {}\n", *reason);
  save(edit_elf(content, edits, input), output);
}

void print_symbols(const std::string& input) {
  const auto print = [](const char* role, const DynamicSymbol& symbol) {
    fmt::print("{}|{}|{}|{}|{}|{}\n", role, demangle(symbol.name), symbol.version, symbol.library,
               symbol.weak ? "weak" : "", symbol.default_version ? "" : "old");
  };
  for (const DynamicSymbol& symbol : read_imports(Content::of_file(input), input)) print("import", symbol);
  for (const DynamicSymbol& symbol : read_symbols(Content::of_file(input), input).exports)
    print("export", symbol);
}

void print_facts(const std::string& input) {
  const ElfInfo elf = read_elf(Content::of_file(input), input);
  const std::vector<std::string> kinds{"shared_library", "executable", "static_executable", "device_code",
                                       "other"};
  fmt::print("{} {} {}\n", kinds.at(static_cast<size_t>(elf.kind)), architecture_name(elf),
             elf.x86_isa_needed);
}

void run(const std::vector<std::string>& words) {
  if (words.at(0) == "shrink") shrink_blobs(words.at(1), words.at(2));
  if (words.at(0) == "symbols") print_symbols(words.at(1));
  if (words.at(0) == "facts") print_facts(words.at(1));
  if (words.at(0) == "stub") {
    const ElfInfo model = read_elf(Content::of_file(words.at(1)), words[1]);
    save(make_stub_library(model, fs::path(words.at(2)).filename(), model.soname), words[2]);
  }
}

}  // namespace
}  // namespace rockpack

int main(int count, char** words) {
  try {
    rockpack::run({words + 1, words + count});
  } catch (const rockpack::Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
