#include "core/cli/elf_flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/file.h"
#include "base/text.h"

namespace rockpack {
namespace {

struct OsAbi {
  uint8_t number;
  const char* name;
  const char* other_names = "";
};

constexpr OsAbi os_abis[] = {{0, "System V", "sysv system-v"},
                             {1, "HP-UX"},
                             {2, "NetBSD"},
                             {3, "Linux", "gnu"},
                             {4, "GNU Hurd", "gnu-hurd hurd"},
                             {6, "Solaris"},
                             {7, "AIX"},
                             {8, "IRIX"},
                             {9, "FreeBSD"},
                             {10, "Tru64"},
                             {12, "OpenBSD"},
                             {13, "OpenVMS"}};

[[noreturn]] void throw_usage(const std::string& message) {
  throw wrong_usage(message, "`rockpack elf --help` lists what is supported");
}

bool is_library_for(const ElfInfo& elf, const fs::path& path) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent)) return false;
  const Content content = Content::of_file(path);
  return is_elf(content) && same_architecture(elf, read_elf(content, path));
}

// Implements --shrink-rpath. An absolute folder stays only if it is the first to hold some needed library.
// Other folders, such as those under $ORIGIN, always stay, since the file may not yet be where it will be
// installed.
std::string shrink(const std::string& folders, const ElfInfo& elf, const std::vector<std::string>& prefixes) {
  std::vector<std::string> unfound = elf.needed;
  std::vector<std::string> kept;
  for (const std::string& folder : split(folders, ":")) {
    const auto begins_it = [&](const std::string& prefix) { return folder.starts_with(prefix); };
    const auto is_there = [&](const std::string& name) {
      return is_library_for(elf, fs::path(folder) / name);
    };
    const bool allowed = prefixes.empty() || std::ranges::any_of(prefixes, begins_it);
    if (!folder.starts_with('/') || (allowed && std::erase_if(unfound, is_there) > 0)) kept.push_back(folder);
  }
  return join(kept, ":");
}

std::optional<std::string> new_search_path(const Arguments& arguments, const ElfInfo& elf) {
  std::optional<std::string> folders;
  if (arguments.has("--remove-rpath")) folders = "";
  if (arguments.has("--set-rpath")) folders = arguments.value("--set-rpath");
  for (const std::string& more : arguments.values("--add-rpath")) {
    const std::string before = folders.value_or(elf.search_path());
    folders = before + (before.empty() || more.empty() ? "" : ":") + more;
  }
  if (arguments.has("--shrink-rpath"))
    folders = shrink(folders.value_or(elf.search_path()), elf,
                     split(arguments.text("--allowed-rpath-prefixes"), ":"));
  return folders;
}

uint8_t parse_os_abi(const std::string& given) {
  const std::string name = to_lower(trim(given));
  for (const OsAbi& abi : os_abis)
    if (name == to_lower(abi.name) || std::ranges::count(split(abi.other_names, " "), name) > 0)
      return abi.number;
  throw_usage(fmt::format("'{}' is not the name of an OS ABI", given));
}

uint64_t parse_page_size(const std::string& given) {
  uint32_t size = 0;
  const auto [end, error] = std::from_chars(given.data(), given.data() + given.size(), size);
  if (error != std::errc() || *end != '\0' || !std::has_single_bit(size) || size < 4096 || size > 1 << 30)
    throw_usage(fmt::format("--page-size takes a power of two from 4096 on, not {}", given));
  return size;
}

std::map<std::string, std::string> read_symbol_map(const std::string& file) {
  std::map<std::string, std::string> names;
  for (const std::string& line : split(read_file(file), "\r\n")) {
    std::vector<std::string> words = split(line, " \t");
    if (words.empty()) continue;
    if (words.size() != 2 || line.find('@') != std::string::npos || line.find('\0') != std::string::npos)
      throw_usage(
          fmt::format("{} has the line '{}', and each must be two names with no version", file, line));
    const auto [entry, is_new] = names.try_emplace(std::move(words[0]), std::move(words[1]));
    if (!is_new) throw_usage(fmt::format("{} renames {} twice", file, entry->first));
  }
  return names;
}

}  // namespace

std::vector<Flag> elf_flags() {
  return {
      {"--print-rpath", "", "Print the RUNPATH, or else the RPATH"},
      {"--set-rpath", "PATHS", "Set the search path, and write it as a RUNPATH"},
      {"--add-rpath", "PATHS", "Add to the end of the search path", true},
      {"--remove-rpath", "", "Remove both RPATH and RUNPATH"},
      {"--shrink-rpath", "", "Drop the absolute folders that hold no needed library"},
      {"--allowed-rpath-prefixes", "PREFIXES",
       "With --shrink-rpath, also drop the absolute folders that begin with none of these prefixes"},
      {"--force-rpath", "", "Write the search path as an RPATH"},
      {"--print-soname", "", "Print the SONAME"},
      {"--set-soname", "NAME", "Set the SONAME"},
      {"--print-needed", "", "Print the needed libraries"},
      {"--add-needed", "LIBRARY", "Add this library before the other needed libraries", true},
      {"--remove-needed", "LIBRARY", "Remove this library from the needed libraries", true},
      {"--replace-needed", "OLD NEW", "Replace a needed library with another, and keep its symbol versions",
       true},
      {"--print-interpreter", "", "Print the program's loader"},
      {"--set-interpreter", "FILE", "Set the program's loader"},
      {"--print-execstack", "", "Print whether the file asks for an executable stack"},
      {"--clear-execstack", "", "Do not ask for an executable stack"},
      {"--set-execstack", "", "Ask for an executable stack"},
      {"--print-os-abi", "", "Print the OS ABI of the file's header"},
      {"--set-os-abi", "ABI", "Set the OS ABI, such as sysv or linux"},
      {"--no-default-lib", "", "Have the loader skip its default folders"},
      {"--add-debug-tag", "", "Add DT_DEBUG, by which a debugger finds the libraries"},
      {"--clear-symbol-version", "SYMBOL", "Accept any version of this symbol", true},
      {"--rename-dynamic-symbols", "FILE",
       "Rename symbols. Each line of the file has an old name and a new one"},
      {"--page-size", "SIZE", "Align a new segment for pages of this size"},
      {"--no-clobber-old-sections", "", "When a table moves, leave its old bytes in place"},
      {"--no-sort", "", "Do nothing, since rockpack never sorts headers"},
      {"--debug", "", "Do the same as --verbose"},
      {"--version", "", "Print rockpack's version"},
      {"--print-resolved", "", "Print every library that the loader would map, without running anything"},
      {"--output", "FILE", "Write the result here, and leave the input alone"},
      {"--json", "", "Print the result as JSON"},
  };
}

Arguments parse_elf_words(const std::vector<std::string>& words) {
  const std::vector<Flag> flags = elf_flags();
  Arguments arguments;
  for (size_t i = 0; i < words.size(); ++i) {
    if (!words[i].starts_with('-')) {
      arguments.given["FILE"].push_back(words[i]);
      continue;
    }
    const std::string name = words[i] == "--interpreter" ? "--set-interpreter" : words[i];
    const auto flag = std::ranges::find(flags, name, &Flag::names);
    if (flag == flags.end()) throw_usage(fmt::format("rockpack elf does not support {}", name));
    std::vector<std::string>& values = arguments.given[name];
    if (!flag->repeatable) values.clear();
    for (size_t left = split(flag->value, " ").size(); left > 0; --left) {
      if (++i == words.size()) throw_usage(fmt::format("{} needs {}", name, flag->value));
      values.push_back(words[i].starts_with('@') ? read_file(words[i].substr(1)) : words[i]);
      if (values.back().find('\0') != std::string::npos)
        throw_usage(fmt::format("the value of {} holds a NUL", name));
      if (values.back().empty() && !name.ends_with("rpath"))
        throw_usage(fmt::format("the value of {} is empty", name));
    }
  }
  if (!arguments.has("FILE") && !arguments.has("--version")) throw_usage("rockpack elf needs a file");
  if (arguments.has("--output") && arguments.values("FILE").size() > 1)
    throw_usage("--output needs a single input file");
  if (arguments.has("--set-execstack") && arguments.has("--clear-execstack"))
    throw_usage("--set-execstack and --clear-execstack contradict each other");
  return arguments;
}

ElfEdits elf_edits_for(const Arguments& arguments, const ElfInfo& elf) {
  ElfEdits edits{.soname = arguments.value("--set-soname"),
                 .interpreter = arguments.value("--set-interpreter"),
                 .add_needed = arguments.values("--add-needed"),
                 .remove_needed = arguments.values("--remove-needed"),
                 .clear_versions = arguments.values("--clear-symbol-version"),
                 .skips_default_folders = arguments.has("--no-default-lib"),
                 .adds_debug_entry = arguments.has("--add-debug-tag"),
                 .keeps_old_bytes = arguments.has("--no-clobber-old-sections")};
  if (const auto file = arguments.value("--rename-dynamic-symbols"))
    edits.rename_symbols = read_symbol_map(*file);
  if (const auto abi = arguments.value("--set-os-abi")) edits.os_abi = parse_os_abi(*abi);
  if (const auto size = arguments.value("--page-size")) edits.page_size = parse_page_size(*size);
  (arguments.has("--force-rpath") ? edits.rpath : edits.runpath) = new_search_path(arguments, elf);
  if (arguments.has("--set-execstack") || arguments.has("--clear-execstack"))
    edits.executable_stack = arguments.has("--set-execstack");
  const std::vector<std::string> pairs = arguments.values("--replace-needed");
  for (size_t i = 0; i < pairs.size(); i += 2) edits.replace_needed[pairs[i]] = pairs[i + 1];
  return edits;
}

std::string os_abi_name(uint8_t number) {
  const auto* abi = std::ranges::find(os_abis, number, &OsAbi::number);
  return abi == std::end(os_abis) ? fmt::format("0x{:02X}", number) : abi->name;
}

}  // namespace rockpack
