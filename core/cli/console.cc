#include "core/cli/console.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>

#include "base/process.h"
#include "base/text.h"
#include "formats/json.h"

namespace rockpack {
namespace {

std::mutex console_mutex;
bool bar_is_drawn = false;
std::atomic<bool> json_was_printed = false;

bool stderr_is_terminal() { return isatty(STDERR_FILENO) && environment_variable("TERM") != "dumb"; }
bool in_github_actions() { return environment_variable("GITHUB_ACTIONS") == "true"; }

std::string escape_controls(std::string_view text, std::string_view kept) {
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    if (byte == 0xc2 && next >= 0x80 && next < 0xa0) {  // U+0080 to U+009F are controls too.
      escaped += fmt::format("\\x{:02x}", next);
      ++i;
    } else if ((byte < 0x20 || byte == 0x7f) && kept.find(text[i]) == std::string_view::npos) {
      escaped += fmt::format("\\x{:02x}", byte);
    } else {
      escaped += text[i];
    }
  }
  return escaped;
}

// GitHub's runner takes a line for a workflow command if it starts with `::`, even after Unicode spaces, or
// if it holds `##[`. Both are escaped, so that text from a package cannot give the runner commands.
std::string disarm_workflow_commands(std::string_view text) {
  std::string safe;
  bool line_is_blank = true;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (line_is_blank && text.substr(i).starts_with("::"))
      safe += "\\x3a";
    else
      safe += letter;
    line_is_blank = letter == '\n' || (line_is_blank && (letter <= ' ' || letter > '~'));
  }
  return replace_all(safe, "##[", "##\\x5b");
}

std::string printable(std::string_view text) {
  const std::string escaped = escape_controls(text, "\n\t");
  return in_github_actions() ? disarm_workflow_commands(escaped) : escaped;
}

void erase_bar() {
  if (bar_is_drawn) std::fputs("\r\x1b[K", stderr);
  bar_is_drawn = false;
}

// Flushes each time, so that a log of both streams keeps their order.
void write_to(std::FILE* stream, const std::string& text) {
  const std::lock_guard lock(console_mutex);
  erase_bar();
  std::fwrite(text.data(), 1, text.size(), stream);
  if (stream == stdout) flush_results();
}

// Counts code points, by skipping UTF-8's continuation bytes.
size_t width_of(std::string_view utf8) {
  return std::count_if(utf8.begin(), utf8.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

// A bar on the last line of stderr. It erases itself when it is destroyed.
class ProgressBar {
 public:
  ProgressBar(const std::string& label, uint64_t total) : label_(escape_controls(label, "")), total_(total) {}

  ~ProgressBar() {
    const std::lock_guard lock(console_mutex);
    erase_bar();
  }

  void advance(uint64_t bytes) {
    const std::lock_guard lock(console_mutex);
    done_ = std::min(done_ + bytes, total_);
    const auto now = std::chrono::steady_clock::now();
    if (now < next_draw_) return;
    next_draw_ = now + std::chrono::milliseconds(100);

    constexpr uint64_t columns = 24;
    const std::string filled(done_ * columns / total_, '=');
    // Line wrapping is turned off while the bar is drawn, because `\r` cannot go back over a wrapped line.
    const std::string bar = fmt::format("\r\x1b[?7l[{:<{}}] {} of {}  {}\x1b[K\x1b[?7h", filled, columns,
                                        format_size(done_), format_size(total_), label_);
    std::fputs(bar.c_str(), stderr);
    bar_is_drawn = true;
  }

 private:
  std::string label_;
  uint64_t total_;
  uint64_t done_ = 0;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace

void flush_results() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout)) throw_system_error("cannot write to standard output");
}

void print_result(const std::string& line) { write_to(stdout, printable(line) + "\n"); }

void print_table(Table cells) {
  std::vector<size_t> widths;
  for (std::vector<std::string>& row : cells) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      row[column] = escape_controls(row[column], "");
      widths[column] = std::max(widths[column], width_of(row[column]));
    }
  }
  for (const std::vector<std::string>& row : cells) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column)
      line += row[column] + std::string(widths[column] - width_of(row[column]) + 2, ' ');
    line.erase(line.find_last_not_of(' ') + 1);
    print_result(line);
  }
}

void print_tables(const std::vector<Table>& tables) {
  for (const Table& table : tables) table.empty() ? print_result("") : print_table(table);
}

void print_json_text(const std::string& document) {
  json_was_printed = true;
  // No line of JSON starts with `::`. `##[` can only be inside a string, where a JSON escape hides it from
  // GitHub's runner without changing the value.
  write_to(stdout, in_github_actions() ? replace_all(document, "##[", "##\\u005b") : document);
}

void print_json(const Json& value) { print_json_text(to_json_text(value)); }

void print_report(const Arguments& arguments, const Json& json, const std::vector<std::string>& lines) {
  if (arguments.has("--json")) return print_json(json);
  for (const std::string& line : lines) print_result(line);
}

bool has_printed_json() { return json_was_printed; }

void print_progress(const std::string& line) { write_to(stderr, printable(line) + "\n"); }

void print_diagnostic(const Diagnostic& diagnostic) {
  std::string text = printable(to_text(diagnostic));
  if (stderr_is_terminal() && environment_variable("NO_COLOR").empty()) {
    text.insert(text.find(':') + 1, "\x1b[0m");
    text.insert(0, diagnostic.severity == Severity::error ? "\x1b[1;31m" : "\x1b[1;33m");
    text = replace_all(text, "\n  note:", "\n  \x1b[1mnote:\x1b[0m");
    text = replace_all(text, "\n  help:", "\n  \x1b[1;36mhelp:\x1b[0m");
  }
  write_to(stderr, text + "\n");
}

void print_diagnostics(const std::vector<Diagnostic>& diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics) print_diagnostic(diagnostic);
}

void ConsoleReporter::detail(const std::string& line) {
  if (shows_details_) print_progress("verbose: " + escape_controls(line, ""));
}

std::function<void(uint64_t)> ConsoleReporter::progress(const std::string& label, uint64_t total_bytes) {
  if (!stderr_is_terminal() || total_bytes == 0) return [](uint64_t) {};
  return [bar = std::make_shared<ProgressBar>(label, total_bytes)](uint64_t bytes) { bar->advance(bytes); };
}

}  // namespace rockpack
