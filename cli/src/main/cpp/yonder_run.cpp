// The process that `yonder run` becomes: the parent of the user's program and of the Java CLI.
//
// A JVM cannot be the program's parent. It re-encodes arguments, closes inherited descriptors,
// keeps SIGQUIT for itself, and cannot tell a terminal's signals (which the program gets anyway)
// from those that it must pass on. So the CLI decides everything, and this process carries it out.
//
// The arguments are the CLI's command line, which ends with the program's. The CLI prepares the
// cluster and writes a plan to its standard output (see Supervisor.java), each field ended by NUL:
//
//   text for the user | number of the program's arguments | NAME=VALUE ... | an empty field
//
// The end of its standard input tells the CLI that the program is over. That holds even if this
// process is killed, so the CLI always cleans up.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

namespace {

// The statuses of env(1) and of the shells.
constexpr int kOwnFailure = 125;
constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;
constexpr int kSignalled = 128;

struct Cli {
  pid_t pid;
  int input;
  int output;
};

struct Plan {
  int argument_count;
  std::vector<std::string> variables;
};

[[noreturn]] void Fail(const char* action) {
  std::fprintf(stderr, "yonder: cannot %s: %s\n", action, std::strerror(errno));
  _exit(kOwnFailure);
}

[[noreturn]] void Execute(char** command) {
  execvp(command[0], command);
  int error = errno;
  std::fprintf(stderr, "yonder: cannot run %s: %s\n", command[0], std::strerror(error));
  _exit(error == ENOENT ? kNotFound : kCannotExecute);
}

int ExitStatus(int wait_status) {
  return WIFSIGNALED(wait_status) ? kSignalled + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

// Keeps the pipes off any standard descriptor that the caller has closed.
void OccupyStandardDescriptors() {
  int descriptor = 0;
  do {
    descriptor = open("/dev/null", O_RDWR);
  } while (descriptor >= 0 && descriptor <= STDERR_FILENO);
  if (descriptor >= 0) close(descriptor);
}

Cli StartCli(char** command) {
  int input[2];
  int output[2];
  if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0) Fail("make a pipe");
  pid_t pid = fork();
  if (pid < 0) Fail("start the CLI");
  if (pid == 0) {
    setsid();  // Ctrl-C is for the program, which needs its GPU while it handles it.
    dup2(input[0], STDIN_FILENO);
    dup2(output[1], STDOUT_FILENO);
    Execute(command);
  }
  close(input[0]);
  close(output[1]);
  return {pid, input[1], output[0]};
}

int FinishCli(const Cli& cli) {
  close(cli.input);
  int status = 0;
  if (waitpid(cli.pid, &status, 0) < 0) Fail("wait for the CLI");
  return ExitStatus(status);
}

// Returns false if the stream ended before the field did.
bool ReadField(int stream, std::string& field) {
  field.clear();
  for (char byte = 0; read(stream, &byte, 1) == 1;) {
    if (byte == '\0') return true;
    field.push_back(byte);
  }
  return false;
}

// There is no plan if the CLI only printed help or an error.
std::optional<Plan> ReadPlan(int stream) {
  std::string field;
  ReadField(stream, field);
  std::fputs(field.c_str(), stdout);
  std::fflush(stdout);
  if (!ReadField(stream, field)) return std::nullopt;
  Plan plan{std::stoi(field), {}};
  while (ReadField(stream, field)) {
    if (field.empty()) return plan;
    plan.variables.push_back(field);
  }
  return std::nullopt;
}

int RunProgram(char** command, std::vector<std::string>& variables) {
  sigset_t watched;
  sigset_t original;
  sigemptyset(&watched);
  for (int number :
       {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH}) {
    sigaddset(&watched, number);
  }
  sigprocmask(SIG_BLOCK, &watched, &original);

  pid_t supervisor = getpid();
  pid_t program = fork();
  if (program < 0) Fail("start the program");
  if (program == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // The one signal that cannot be caught and passed on.
    if (getppid() != supervisor) _exit(kOwnFailure);
    sigprocmask(SIG_SETMASK, &original, nullptr);
    for (std::string& variable : variables) putenv(variable.data());
    Execute(command);
  }

  while (true) {
    siginfo_t cause;
    int number = sigwaitinfo(&watched, &cause);
    if (number == SIGCHLD) {
      int status = 0;
      if (waitpid(program, &status, WNOHANG) == program) return ExitStatus(status);
    } else if (number > 0 && (cause.si_code != SI_KERNEL || number == SIGHUP)) {
      // A terminal signals the whole process group, but hangs up on the session's leader alone.
      kill(program, number);
    }
  }
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 2) {
    std::fputs("yonder: this program is part of `yonder run`; use that command\n", stderr);
    return kOwnFailure;
  }
  OccupyStandardDescriptors();
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, exit statuses would be lost.

  Cli cli = StartCli(arguments + 1);
  std::optional<Plan> plan = ReadPlan(cli.output);
  if (!plan) return FinishCli(cli);

  int status = RunProgram(arguments + count - plan->argument_count, plan->variables);
  FinishCli(cli);
  return status;
}
