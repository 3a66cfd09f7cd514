#include "core/stage/names_in_code.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "rpath/sections.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

constexpr uint64_t largest_script = 4'000'000;
constexpr size_t longest_name = 255;
constexpr std::string_view name_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-";

// Calls `visit` for each word that has ".so" in it, with the character before the word and the one after it.
// A word that touches either end of the text is skipped, since it may be incomplete.
template <class Visit>
void for_each_name(std::string_view text, Visit visit) {
  for (size_t at = text.find(".so"); at != std::string_view::npos; at = text.find(".so", at)) {
    const size_t before = text.find_last_not_of(name_letters, at);
    at = text.find_first_not_of(name_letters, at);
    if (before != std::string_view::npos && at != std::string_view::npos && at - before <= longest_name)
      visit(text[before], std::string(text.substr(before + 1, at - before - 1)), text[at]);
  }
}

NamesInCode names_in_native_code(const std::string& path, const Content& content) {
  const auto opens = [](const DynamicSymbol& symbol) {
    return symbol.name == "dlopen" || symbol.name == "dlmopen";
  };
  if (std::ranges::none_of(read_imports(content, path), opens)) return {};
  NamesInCode names;
  std::string window(1, '\0');
  read_constants(content, path).for_each_block([&](std::string_view block) {
    window += block;
    for_each_name(window, [&](char before, const std::string& name, char after) {
      if (after == '\0') (before == '/' ? names.other : names.bare).insert(name);
    });
    window.erase(0, window.size() - std::min(window.size(), longest_name + 1));
  });
  return names;
}

NamesInCode names_in_script(const Content& content) {
  const std::string text = content.text();
  const auto has = [&](const char* word) { return text.find(word) != std::string::npos; };
  if (std::ranges::none_of(std::array{"CDLL", "LoadLibrary", "load_library", "dlopen", "LD_PRELOAD"}, has))
    return {};
  NamesInCode names;
  for (const std::string& line : split(text, "\r\n")) {
    if (trim(line).starts_with('#')) continue;
    for_each_name("\n" + line + "\n", [&](char, const std::string& name, char) { names.other.insert(name); });
    // ctypes and cffi also find libfoo.so by the name "foo", as a linker does.
    const std::vector<std::string> words = split(line, "\"'");
    for (size_t i = 1; i < words.size(); ++i)
      if (matches_any_glob({"*find_library(", "*dlopen("}, words[i - 1]) && words[i].find('.') == line.npos)
        names.other.insert("lib" + words[i] + ".so");
  }
  return names;
}

}  // namespace

NamesInCode library_names_in(const std::string& path, const Content& content, const ElfInfo* elf,
                             bool is_executable) {
  if (elf) return elf->is_dynamic() ? names_in_native_code(path, content) : NamesInCode();
  const bool is_script = content.size() <= largest_script &&
                         (path.ends_with(".py") || (is_executable && content.starts_with("#!")));
  return is_script ? names_in_script(content) : NamesInCode();
}

}  // namespace rockpack
