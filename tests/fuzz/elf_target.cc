#include "rpath/edit.h"
#include "rpath/loader_cache.h"
#include "rpath/sections.h"
#include "rpath/symbols.h"
#include "tests/fuzz/targets.h"

namespace rockpack::fuzz {
namespace {

const std::string file = "input";

void edit_names(const Content& content, const ElfInfo& elf) {
  ElfEdits edits{.rpath = "$ORIGIN/a/long/way/off",
                 .soname = "libnew.so",
                 .executable_stack = false,
                 .add_needed = {"libadded.so"}};
  if (!elf.needed.empty()) edits.replace_needed[elf.needed.back()] = "libreplaced.so";
  if (!elf.interpreter.empty()) edits.interpreter = elf.interpreter + "-and-more";
  const Content once = edit_elf(content, edits, file);
  const Content twice = edit_elf(once, {.runpath = std::string(100, 'x')}, file);
  const ElfInfo result = read_elf(twice, file);
  require(result.runpath == std::string(100, 'x') && !result.rpath && result.soname == "libnew.so" &&
              !result.executable_stack,
          "edits read back");
}

// As thinning does: the section `pointers` aims into the section `blobs`.
void shrink_blobs(const Content& content) {
  ElfEdits edits;
  std::vector<uint64_t> slots;
  for (const Section& section : read_sections(content, file)) {
    if (section.name == "blobs")
      edits.ranges.push_back({section.address, section.size, Content::of_bytes("kept")});
    if (section.name == "pointers") slots = {section.address, section.address + 8};
  }
  if (edits.ranges.empty()) return;
  for (const auto& target : read_pointers(content, slots, file))
    mapped_from(content, target.value_or(0), file);
  for (const uint64_t slot : slots) edits.pointers.push_back({slot, edits.ranges[0].address});
  if (!why_unsafe(content, edits, file)) read_sections(edit_elf(content, edits, file), file);
}

}  // namespace

void fuzz_elf(const std::string& input) {
  elf::parse_loader_cache(input);
  const Content content = Content::of_bytes(input);
  const ElfInfo elf = read_elf(content, file);
  may_refuse([&] { read_symbols(content, file); });
  may_refuse([&] { edit_names(content, elf); });
  shrink_blobs(content);
}

}  // namespace rockpack::fuzz
