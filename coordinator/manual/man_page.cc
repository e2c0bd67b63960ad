#include "coordinator/manual/man_page.h"

#include <fmt/core.h>

#include <array>

#include "common/install.h"
#include "common/text.h"
#include "coordinator/checks/check.h"

namespace muster {
namespace {

constexpr std::string_view kOpening = R"(.nh
.ad l
.SH NAME
muster \- say whether a training job will start and run at full speed on these nodes
.SH SYNOPSIS
.B muster
.I COMMAND
.RI [ FLAG ...]
.SH DESCRIPTION
Muster loads a cluster's GPUs and links, reads its software, and gives one verdict.
When a job would not run well, it names the node, the part, the evidence and the fix.
It changes nothing on a node.
.PP
The result goes to standard output, and progress and errors to standard error.
A duration is 45, 45s, 500ms, 2m, 1h30m or 1d.
A list of hosts has commas and Slurm's ranges, as in gpu[01\-16],login1.
)";

constexpr std::string_view kClosing = R"(.SH EXIT STATUS
.TP
.B 0
READY: something was measured, with no FAIL and no ERROR.
.TP
.B 1
NOT_READY: there is a FAIL.
.TP
.B 2
A wrong call, or an input that cannot be read.
.TP
.B 3
INCONCLUSIVE: something could not be measured.
.PP
.B muster run
exits with the job's code, or with 125 when it stops the job.
.B muster gate
exits as its scheduler expects.
.SH ENVIRONMENT
.TP
.BI MUSTER_ FLAG
Stands in for a flag that is not given, as MUSTER_TLS_DIR does for \-\-tls\-dir.
.TP
.B MUSTER_CONFIG
Names another file of settings.
.TP
.B NO_COLOR
Turns colour off.
.SH FILES
.TP
.I /etc/muster/muster.yaml
Settings, which variables and flags override.
Its keys are the flags' names, and those under a command's name are for that command alone.
.SH EXAMPLES
.nf
muster check
muster doctor
muster check \-\- python \-m paddle.distributed.launch train.py
muster check \-\-hosts \(aqgpu[01\-16]\(aq \-\-tls\-dir /etc/muster/coordinator
.fi
.SH SEE ALSO
The whole manual, which starts at
.I share/doc/muster/README.md
under the prefix that Muster is installed in.
)";

// Otherwise a dash or quote may be typeset as another character, and a leading dot is a request.
std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    constexpr std::string_view kSpecial = "\\-'`~";
    constexpr std::array kEscapes{"\\e", "\\-", "\\(aq", "\\(ga", "\\(ti"};
    const size_t special = kSpecial.find(letter);
    escaped += special == std::string_view::npos ? std::string(1, letter) : kEscapes.at(special);
  }
  return escaped;
}

std::string flag_entry(const Flag& flag) {
  const std::string names = (flag.letter.empty() ? "" : "-" + flag.letter + ", ") + "--" + flag.name;
  const std::string value = flag.value.empty() ? "" : " \\fI" + roff(flag.value) + "\\fR";
  return fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", roff(names), value, roff(flag.help));
}

std::string command_section(const Command& command) {
  std::string usage = "muster " + command.name + (command.flags.empty() ? "" : " [FLAG...]");
  if (!command.argument.empty()) usage += " " + command.argument;
  if (command.takes_launch) usage += " [-- LAUNCH...]";
  std::string section = fmt::format(".SS \"{}\"\n{}.\n", roff(usage), roff(command.purpose));
  for (const auto& flag : command.flags) section += flag_entry(flag);
  return section;
}

}  // namespace

std::string man_page(const std::vector<Command>& commands) {
  std::string page = fmt::format(".TH MUSTER 1 \"\" \"Muster {}\"\n{}.SH COMMANDS\n", muster_version(), kOpening);
  for (const auto& command : commands) page += command_section(command);
  page += ".SH CHECKS\n";
  for (const auto& check : all_checks()) {
    page += fmt::format(".TP\n.B {}\n{} (from level {})\n", roff(check.id), roff(check.purpose),
                        lower(v1::Level_Name(check.level)));
  }
  return page.append(kClosing);
}

}  // namespace muster
