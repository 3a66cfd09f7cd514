#include "base/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/supervisor.h"
#include "base/text.h"

namespace rockpack {
namespace {

constexpr size_t kept_bytes = 1 << 20;
constexpr int wake_ms = 50;

// A pipe or a socket pair between rockpack and a child process. Our end does not block.
class Channel {
 public:
  enum class Kind { pipe, socket };

  explicit Channel(Kind kind) {
    const int status = kind == Kind::pipe ? pipe2(ends_.data(), O_CLOEXEC)
                                          : socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends_.data());
    if (status != 0) throw_system_error("cannot make a pipe");
    fcntl(ours(), F_SETFL, O_NONBLOCK);
  }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() {
    close(ours());
    close_theirs();
  }

  int ours() const { return ends_[0]; }
  int theirs() const { return ends_[1]; }
  void close_theirs() {
    if (theirs() >= 0) close(std::exchange(ends_[1], -1));
  }
  bool ended() const { return ended_; }
  pollfd event() const { return {ended_ ? -1 : ours(), POLLIN}; }

  // What has arrived, without waiting.
  std::string take() {
    std::array<char, 65536> block;
    const ssize_t count = read(ours(), block.data(), block.size());
    if (count == 0 || (count < 0 && errno != EAGAIN)) ended_ = true;
    return {block.data(), count < 0 ? 0 : static_cast<size_t>(count)};
  }

 private:
  std::array<int, 2> ends_{};
  bool ended_ = false;
};

// Forks the supervisor (see supervisor.h). stop() shuts down our side of its socket, which tells it to end
// the program and all of its descendants.
class Supervisor {
 public:
  Supervisor(const SupervisorJob& job, int socket) : process_(fork()), socket_(socket) {
    if (process_ < 0) throw_system_error(fmt::format("cannot run {}", job.path));
    if (process_ == 0) supervise(job);
  }
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor() {
    stop();
    waitpid(process_, nullptr, 0);
  }

  void stop() const { shutdown(socket_, SHUT_WR); }

 private:
  pid_t process_;
  int socket_;
};

std::vector<char*> to_pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::optional<fs::path> find_on_path(const std::string& name, const std::string& search_path) {
  const bool is_path = name.find('/') != name.npos;
  for (const std::string& folder : is_path ? std::vector<std::string>{""} : split(search_path, ":")) {
    const fs::path file = fs::path(folder) / name;
    if (access(file.c_str(), X_OK) == 0 && fs::is_regular_file(file)) return fs::absolute(file);
  }
  return std::nullopt;
}

// Finds the program as a shell would, in the program's own folder and environment.
std::string locate(const Program& program) {
  const std::string& name = program.arguments.at(0);
  if (name.find('/') != name.npos) return name;
  const bool has_own_path = program.environment && program.environment->contains("PATH");
  const auto found = has_own_path ? find_on_path(name, program.environment->at("PATH")) : find_program(name);
  if (!found) throw Error(fmt::format("cannot run {}: it is not on PATH", name));
  return *found;
}

// Drops all but the last `kept_bytes`. It waits for `slack` more, so as not to move the text on every read.
void keep_tail(std::string& text, size_t slack) {
  if (text.size() > kept_bytes + slack) text.erase(0, text.size() - kept_bytes);
}

}  // namespace

std::string environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

Variables current_environment() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const size_t equals = text.find('='); equals != text.npos)
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

std::optional<fs::path> find_program(const std::string& name) {
  return find_on_path(name, environment_variable("PATH"));
}

ProgramResult run_attached(const Program& program) {
  throw_if_interrupted();
  std::vector<std::string> arguments = program.arguments;
  std::vector<std::string> variables;
  for (const auto& [name, value] : program.environment.value_or(current_environment()))
    variables.push_back(name + "=" + value);
  static std::atomic<pid_t> child;
  struct sigaction forwarding{};
  forwarding.sa_flags = SA_SIGINFO | SA_RESTART;
  // Signals from the terminal, such as Ctrl-C, reach the child directly, so they are not forwarded again.
  forwarding.sa_sigaction = [](int signal, siginfo_t* sender, void*) {
    if (sender->si_code != SI_KERNEL && child > 0) kill(child, signal);
  };
  // rockpack ignores this signal, and the child would inherit that.
  std::signal(SIGXFSZ, SIG_DFL);
  pid_t process = 0;
  if (const int error = posix_spawnp(&process, arguments.at(0).c_str(), nullptr, nullptr,
                                     to_pointers(arguments).data(), to_pointers(variables).data()))
    throw Error(fmt::format("cannot run {}: {}", arguments[0], std::strerror(error)),
                static_cast<ExitCode>(error == ENOENT ? 127 : 126));
  child = process;
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
    sigaction(signal, &forwarding, nullptr);
  if (pending_interrupt() != 0) kill(process, pending_interrupt());
  int status = 0;
  waitpid(process, &status, 0);
  child = 0;
  return {.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0};
}

ProgramResult run_program(const Program& program, Reporter& reporter) {
  throw_if_interrupted();
  std::vector<std::string> shown = program.arguments;
  if (shown.size() > program.shown_arguments) {
    shown.resize(program.shown_arguments);
    shown.emplace_back("...");
  }
  reporter.detail("running " + join(shown, " "));

  const std::string path = locate(program);
  std::vector<std::string> arguments = program.arguments;
  std::vector<std::string> variables;
  for (const auto& [name, value] : program.environment.value_or(current_environment()))
    variables.push_back(name + "=" + value);
  std::optional<File> log;
  if (!program.log.empty()) {
    fs::create_directories(fs::absolute(program.log).parent_path());
    log.emplace(program.log, O_WRONLY | O_CREAT | O_TRUNC);
  }

  Channel output(Channel::Kind::pipe);
  Channel errors(Channel::Kind::pipe);
  Channel control(Channel::Kind::socket);
  const Supervisor supervisor({.path = path.c_str(),
                               .arguments = to_pointers(arguments).data(),
                               .environment = to_pointers(variables).data(),
                               .folder = program.folder.empty() ? nullptr : program.folder.c_str(),
                               .output = output.theirs(),
                               .errors = errors.theirs(),
                               .socket = control.theirs()},
                              control.ours());
  for (Channel* channel : {&output, &errors, &control}) channel->close_theirs();

  ProgramResult result;
  uint64_t logged = 0;
  const auto collect = [&](Channel& channel, std::string& text) {
    const std::string block = channel.take();
    if (log) log->write_at(std::exchange(logged, logged + block.size()), block);
    keep_tail(text += block, kept_bytes);
    return !block.empty();
  };
  std::string reports;
  const auto start = std::chrono::steady_clock::now();
  // The wait ends when the supervisor exits, not when the pipes close. Some other process may hold the pipes
  // open for much longer.
  while (!control.ended()) {
    std::array events = {output.event(), errors.event(), control.event()};
    poll(events.data(), events.size(), wake_ms);
    throw_if_interrupted();
    collect(output, result.output);
    collect(errors, result.errors);
    reports += control.take();
    if (reports.empty() && program.timeout && std::chrono::steady_clock::now() - start > *program.timeout) {
      result.timed_out = true;
      supervisor.stop();
    }
  }
  while (collect(output, result.output) || collect(errors, result.errors)) continue;
  keep_tail(result.output, 0);
  keep_tail(result.errors, 0);

  // If the supervisor ended without a report, the program counts as killed.
  SupervisorReport report{.wait_status = SIGKILL};
  if (reports.size() >= sizeof report) std::memcpy(&report, reports.data(), sizeof report);
  if (report.start_error != 0) {
    errno = report.start_error;
    throw_system_error("cannot run " + path);
  }
  if (WIFSIGNALED(report.wait_status)) result.signal = WTERMSIG(report.wait_status);
  if (WIFEXITED(report.wait_status)) result.exit_status = WEXITSTATUS(report.wait_status);
  return result;
}

// glibc has a function for this only from 2.32 on.
std::string signal_name(int signal) {
  constexpr std::pair<int, const char*> names[] = {
      {SIGHUP, "HUP"},   {SIGINT, "INT"},   {SIGQUIT, "QUIT"}, {SIGILL, "ILL"},   {SIGTRAP, "TRAP"},
      {SIGABRT, "ABRT"}, {SIGBUS, "BUS"},   {SIGFPE, "FPE"},   {SIGKILL, "KILL"}, {SIGUSR1, "USR1"},
      {SIGSEGV, "SEGV"}, {SIGUSR2, "USR2"}, {SIGPIPE, "PIPE"}, {SIGALRM, "ALRM"}, {SIGTERM, "TERM"},
      {SIGXCPU, "XCPU"}, {SIGXFSZ, "XFSZ"}, {SIGSYS, "SYS"}};
  for (const auto& [number, name] : names)
    if (number == signal) return fmt::format("SIG{}", name);
  return fmt::format("signal {}", signal);
}

std::string describe_ending(const ProgramResult& result) {
  if (result.timed_out) return "timed out";
  if (result.signal == 0) return fmt::format("exited with status {}", result.exit_status);
  return "was killed by " + signal_name(result.signal);
}

}  // namespace rockpack
