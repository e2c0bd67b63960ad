// What people type and save.
#include <algorithm>
#include <cmath>
#include <set>

#include "common/files.h"
#include "common/kernel_log.h"
#include "common/printable_message.h"
#include "common/text.h"
#include "common/text_encoding.h"
#include "coordinator/inputs/duration.h"
#include "coordinator/inputs/host_file.h"
#include "coordinator/inputs/launch_line.h"
#include "coordinator/inputs/policy.h"
#include "coordinator/inputs/topology.h"
#include "coordinator/judge/judge.h"
#include "coordinator/report/text_report.h"
#include "coordinator/store/record_file.h"
#include "tests/fuzz/targets/target.h"

namespace muster {
namespace {

using namespace std::string_literals;

// One byte that is not UTF-8 would make the record unreadable.
template <typename Message>
void must_be_printable(const Message& message) {
  Message cleaned = message;
  make_printable(cleaned);
  must(cleaned.SerializeAsString() == message.SerializeAsString(), "all that is kept is printable");
}

void fuzz_text(const std::string& input) {
  const std::string line = printable(input);
  must(printable(line) == line && line.find_first_of("\x1b\n\r") == std::string::npos, "printable text stays so");
  const auto text = decode_text(input);
  must(!text || text->find_first_of("\r\0"s) == std::string::npos, "decoded text has plain line ends");
}

void fuzz_host_list(const std::string& input) {
  const auto names = expand_host_names(input);
  const auto again = expand_host_names(fold_host_names(names));
  must(std::set(names.begin(), names.end()) == std::set(again.begin(), again.end()), "a folded list means the same");
}

void fuzz_host_file(const std::string& input) {
  for (const auto& host : read_host_file(as_file(input)))
    must(parse_host(host.label()).endpoint() == host.endpoint(), "a host's label names it");
}

void fuzz_topology(const std::string& input) {
  v1::Inputs inputs;
  read_topology(as_file(input), inputs);
  must(inputs.topology_size() > 0, "a topology has a switch");
  must_be_printable(inputs);
}

// A word on each line. The assignments are also the environment.
void fuzz_launch_line(const std::string& input) {
  const Words words = split(input, "\n");
  Environment variables;
  for (const auto& word : words) {
    if (const auto name = assigned_name(word); !name.empty())
      variables[std::string(name)] = word.substr(name.size() + 1);
  }
  const v1::Launch launch = make_launch(words, variables, "/job");
  must_be_printable(launch);
  parse_launch_line(launch).node_count();
}

void fuzz_kernel_log(const std::string& input) {
  const v1::KernelLog log = parse_kernel_log(read_log_file(as_file(input), 1));
  must(log.recognised_lines() <= log.lines(), "no line counts twice");
  for (const auto& event : log.events()) must(event.age_s() >= 0 && std::isfinite(event.age_s()), "an age is a time");
  must_be_printable(log);
}

void fuzz_duration(const std::string& input) {
  const double seconds = parse_duration(input).value_or(0);
  must(seconds >= 0 && std::isfinite(seconds), "a duration is a time");
}

void fuzz_policy(const std::string& input) {
  // A standard's file could be any of this machine's.
  if (lower(decode_text(input).value_or("")).find("standard") != std::string::npos) return;
  must_be_printable(read_policy(as_file(input)));
}

void fuzz_record(const std::string& input) {
  v1::Record record = read_record(as_file(input));
  judge(record);
  must(text_report(record, {}).find('\x1b') == std::string::npos, "a report has no escape code");
}

const FuzzRegistration kText({"text",
                              {"gpu\xC3\xA9\r\n\xF0\x9F\x98\x80", "\xFF\xFEg\0\r\0\n\0\x3D\xD8\0\xDE"s},
                              fuzz_text});

const FuzzRegistration kHostList({"host_list",
                                  {"gpu[01-04,9],10.0.0.7:7400,[fd00::7]:7341", "r[1-2]n[08-11]-ib;fe80::1%eth0 a_b.c"},
                                  fuzz_host_list});

const FuzzRegistration kHostFile({"host_file",
                                  {"# nodes\ngpu[1-3] slots = 8\nme@gpu4:2\n\"gpu5\",8\n[fd00::7]:7400\n"},
                                  fuzz_host_file});

const FuzzRegistration kTopology(
    {"topology",
     {"SwitchName=s0 Nodes=n[0-3] LinkSpeed=1\nSwitchName=top \\\n Switches=s0 Level=1 # x\n",
      "BlockName=b1 Nodes=n[1-4]\nBlockSizes=4,8\n"},
     fuzz_topology});

const FuzzRegistration kLaunchLine(
    {"launch_line",
     {"env\n-u\nX\nPORT_RANGE=1:9\nhttp_proxy=http://u:p@h:1\npython\n-um\npaddle.distributed.launch\n--nnodes=2:4\n"
      "--master\netcd://10.0.0.1:2379\n--gpus\n0,1\n--rank\n0\n--nproc_per_node\n2\ntrain.py\n--lo\n1",
      "PADDLE_TRAINER_ENDPOINTS=a:1,b:2\nMASTER_PORT=1\nfleetrun\n--ips=10.0.0.1,10.0.0.2\n--start_port\n6070\nt.py",
      "bash\n-c\nCUDA_VISIBLE_DEVICES=0 python -m paddle.distributed.launch --log_dir 'a b' \"t.py\" \\x"},
     fuzz_launch_line});

const FuzzRegistration kKernelLog(
    {"kernel_log",
     {"[    0.000000] Linux version 6.1 (a@b)\n[ 9.5] NVRM: GPU at PCI:0000:5d:00: GPU-1f\n"
      "[ 9.5] NVRM: GPU Board Serial Number: 16\n[ 9.6] NVRM: Xid (PCI:0000:5d:00): 79, pid=1, gone\n",
      "Dec 31 23:59:59 n kernel: nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Severity 1 Engine\n"
      "Jan  1 00:00:01 n kernel: NVRM: GPU 0000:91:00.0: GPU has fallen off the bus.\n-- Boot 1 --\n",
      "4,1,206764307,-;NVRM: Xid (0000:01:00): 48, x\n[Tue Mar  4 10:00:00 2025] a\nkern  :warn  : "
      "2025-03-04T10:00:00,1 b\n"},
     fuzz_kernel_log});

const FuzzRegistration kDuration({"duration", {"45", "1h 30min 2.5s", "250ms"}, fuzz_duration});

const FuzzRegistration kPolicy(
    {"policy",
     {"thresholds: {warn_percent: 8%, fail-percent: 15}\noversubscription: 2\nrates:\n"
      "  - &row {check: net.bandwidth, measurement: rate, value: 1.5, nodes: [a, 'n[1-4]']}\n  - *row\n",
      "---\nwaivers:\n  - finding: gpu.slow\n    until: 2030-02-28\n    nodes: gpu07\nprofiles:\n  - name: site\n"
      "gpu_models:\n  - model: X\n    rates: [{name: fp16, peak: 100, healthy: 0.5}]\nrdma: [{rate_gbit: 400}]\n"},
     fuzz_policy});

const FuzzRegistration kRecord(
    {"record",
     {R"({"format_version":1,"nodes":[{"name":"n1","fingerprint":{"os":{"kernel":"6"}}},{"name":"n2","absence":{}}],)"
      R"("inputs":{"checks":["gpu.xid"]},"evidence":{"seconds":1,"finished_checks":["gpu.xid"],"trials":[{"task":)"
      R"({"node":"n1","check":"gpu.xid","spec":{"@type":"type.googleapis.com/muster.v1.ReadKernelLogTask"}},"outcome":)"
      R"({"result":{"@type":"type.googleapis.com/muster.v1.KernelLog","events":[{"code":79,"age_s":5}]}}}]}})"},
     fuzz_record});

}  // namespace
}  // namespace muster
