#include "rpath/edit.h"

#include <fmt/core.h>

#include "base/error.h"
#include "rpath/draft.h"
#include "rpath/structure.h"

namespace rockpack {
namespace elf {
namespace {

[[noreturn]] void refuse(const ElfFile& file, const std::string& reason) {
  throw Error(fmt::format("{} cannot be edited: {}", file.name, reason));
}

// Whether the edits add something that only the dynamic loader reads.
bool gives_a_name(const ElfEdits& edits) {
  return !edits.rpath.value_or("").empty() || !edits.runpath.value_or("").empty() ||
         !edits.soname.value_or("").empty() || !edits.add_needed.empty() || edits.skips_default_folders ||
         edits.adds_debug_entry;
}

void set_interpreter(Draft& draft, const ElfInfo& info, const std::string& interpreter) {
  if (find_segment(draft, PT_INTERP) == nullptr) refuse(draft.source, "it has no interpreter to replace");
  if (interpreter != info.interpreter) draft.interpreter = interpreter;
}

void set_executable_stack(Draft& draft, bool executable) {
  if (find_segment(draft, PT_GNU_STACK) == nullptr)
    draft.segments.push_back({.type = PT_GNU_STACK, .flags = PF_R | PF_W, .alignment = 16});
  for (Segment& segment : draft.segments)
    if (segment.type == PT_GNU_STACK)
      segment.flags = executable ? segment.flags | PF_X : segment.flags & ~PF_X;
}

// None if nothing changes.
std::optional<Content> apply(const ElfFile& file, const ElfEdits& edits) {
  const ElfInfo info = describe(file);
  if (info.kind == ElfKind::device_code) refuse(file, "it is code for a GPU");
  if (info.kind == ElfKind::other) refuse(file, "it is neither a shared library nor a program");
  if (!info.is_dynamic() && gives_a_name(edits))
    refuse(file, "it is linked statically, so no loader would read the names");

  Draft draft(file);
  edit_dynamic_entries(draft, edits);
  aim_pointers(draft, edits);
  cut_ranges(draft, edits.ranges);
  if (edits.interpreter) set_interpreter(draft, info, *edits.interpreter);
  if (edits.executable_stack) set_executable_stack(draft, *edits.executable_stack);
  const bool has_new_abi = edits.os_abi && *edits.os_abi != info.os_abi;
  if (has_new_abi)
    draft.content =
        draft.content.overwritten(EI_OSABI, Content::of_bytes(file.encoding.bytes(*edits.os_abi, 1)));
  if (!has_new_abi && !draft.strings && !draft.interpreter && draft.segments == file.segments &&
      edits.ranges.empty() && edits.pointers.empty())
    return std::nullopt;
  return lay_out(std::move(draft), edits);
}

}  // namespace

Content patched(const Content& content, const Patches& patches, const std::string& file) {
  Content result;
  for (const auto& [offset, bytes] : patches) {
    if (offset < result.size()) throw_corrupt(file, "its tables overlap");
    result.append(content.slice(result.size(), offset - result.size()));
    result.append(Content::of_bytes(bytes));
  }
  result.append(content.slice(result.size(), content.size() - result.size()));
  return result;
}

}  // namespace elf

Content edit_elf(const Content& content, const ElfEdits& edits, const std::string& file) {
  const elf::ElfFile source(content, file);
  if (const auto hazard = elf::find_hazard(source, edits)) elf::refuse(source, *hazard);
  const std::optional<Content> result = elf::apply(source, edits);
  if (!result) return content;
  if (const auto fault = new_structure_fault(content, *result, file)) elf::refuse(source, *fault);
  return *result;
}

std::optional<std::string> why_unsafe(const Content& content, const ElfEdits& edits,
                                      const std::string& file) {
  const elf::ElfFile source(content, file);
  if (auto hazard = elf::find_hazard(source, edits)) return hazard;
  const std::optional<Content> result = elf::apply(source, edits);
  return result ? new_structure_fault(content, *result, file) : std::nullopt;
}

}  // namespace rockpack
