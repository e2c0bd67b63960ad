#include "coordinator/inputs/host_list.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "coordinator/inputs/host_file.h"
#include "tests/support/file_tree.h"
#include "tests/support/refusal.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> hosts_in_file(const std::string& content) {
  const FileTree tree;
  std::vector<std::string> labels;
  for (const auto& host : read_host_file(tree.write("hosts", content))) labels.push_back(host.label());
  return labels;
}

TEST(HostList, ExpandsRangesWithTheirPadding) {
  EXPECT_THAT(expand_host_names("gpu[08-10]"), ElementsAre("gpu08", "gpu09", "gpu10"));
  EXPECT_THAT(expand_host_names("g[009-10]x"), ElementsAre("g009x", "g010x"));
  EXPECT_THAT(expand_host_names("r[1-2]n[1,3]"), ElementsAre("r1n1", "r1n3", "r2n1", "r2n3"));
}

TEST(HostList, KeepsOrderAndDropsRepeats) {
  EXPECT_THAT(expand_host_names("b, a;B  a:7341,a:7400"), ElementsAre("b", "a", "a:7400"));
}

TEST(HostList, ReadsAddressesAndPorts) {
  EXPECT_THAT(expand_host_names("10.0.0.[1-2]:7400,[fd00::7]:7341,fd00::8,[::1]:9"),
              ElementsAre("10.0.0.1:7400", "10.0.0.2:7400", "fd00::7", "fd00::8", "[::1]:9"));
  EXPECT_TRUE(parse_host("127.0.0.2:1").is_loopback());
  EXPECT_FALSE(parse_host("127.example.org").is_loopback());
}

TEST(HostList, NamesThePartAtFault) {
  const auto refusal = [](const char* list) { return refusal_of([&] { expand_host_list(list); }); };
  EXPECT_THAT(refusal("a,n[3-1]"), HasSubstr("'3-1'"));
  EXPECT_THAT(refusal("n[1-"), HasSubstr("bracket"));
  EXPECT_THAT(refusal("n[]"), HasSubstr("empty"));
  EXPECT_THAT(refusal("n[a-c]"), HasSubstr("'a-c'"));
  EXPECT_THAT(refusal("n:70000"), HasSubstr("port"));
  EXPECT_THAT(refusal("$(reboot)"), HasSubstr("not a host name"));
  EXPECT_THAT(refusal("a[1-9999]b[1-9999]"), HasSubstr("65536 hosts"));
  EXPECT_THAT(refusal("a[0-18446744073709551615]"), HasSubstr("65536 hosts"));
}

TEST(HostList, FoldsRuns) {
  EXPECT_EQ(fold_host_names({"gpu05", "gpu03", "gpu04", "gpu09", "head", "n9", "n10"}), "gpu[03-05,09],head,n[9-10]");
}

TEST(HostList, FoldingThenExpandingGivesTheSameHosts) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 300; ++trial) {
    std::set<std::string> names;
    for (auto count = random() % 40; count > 0; --count) {
      names.insert(fmt::format("{}{:0{}}{}", std::array{"n", "r1n", "10.0.0."}[random() % 3],
                               random() % 12 + 95 * (random() % 2), random() % 4 + 1,
                               std::array{"", "-ib", ":7400"}[random() % 3]));
    }
    const auto again = expand_host_names(fold_host_names({names.begin(), names.end()}));
    ASSERT_EQ(std::set(again.begin(), again.end()), names);
  }
}

TEST(HostFile, ReadsTheFormsOfOtherLaunchers) {
  for (const char* content : {"a slots=8 max_slots=8\n b  slots = 8 # new\n", "a\na\nb\nb", "a:8\nb:8\n",
                              "# rack\n\na, b\n", "me@a user=me\nb\t4\n", "\"a\";\"b\"\n"}) {
    EXPECT_THAT(hosts_in_file(content), ElementsAre("a", "b")) << content;
  }
  EXPECT_THAT(hosts_in_file("a:1024\na:1025\nfd00::8\n[fd00::9]:8\n"),
              ElementsAre("a", "a:1025", "fd00::8", "fd00::9"));
}

TEST(HostFile, ReadsItAsEditorsSaveIt) {
  using namespace std::string_literals;
  for (const auto& content :
       {"\xEF\xBB\xBFx\r\ny\r\n\r\n"s, "x\ry\r"s, "\xFF\xFEx\0\n\0y\0"s, "\xFE\xFF\0x\0\n\0y"s, "x\0\n\0y\0"s}) {
    EXPECT_THAT(hosts_in_file(content), ElementsAre("x", "y"));
  }
}

TEST(HostFile, NamesTheLineAtFault) {
  const auto refusal = [](const std::string& content) { return refusal_of([&] { hosts_in_file(content); }); };
  EXPECT_THAT(refusal("a\n\nb/c\n"), HasSubstr("line 3"));
  EXPECT_THAT(refusal("slots=8\n"), HasSubstr("follows no host"));
  EXPECT_THAT(refusal("# none\n"), HasSubstr("names no hosts"));
  EXPECT_THAT(refusal(std::string("\177ELF\0\0\0", 7)), HasSubstr("not a text file"));
  EXPECT_THAT(refusal_of([] { read_host_file("/dev/zero"); }), HasSubstr("over the limit"));
}

TEST(HostList, NamesThatDoNotFoldAreCounted) {
  std::vector<std::string> names = expand_host_names("n[1-500]");
  EXPECT_EQ(fold_or_count_hosts(names), "n[1-500]");
  for (auto& name : names) name += std::string(1, static_cast<char>('a' + name.back() - '0')) + name;
  EXPECT_EQ(fold_or_count_hosts(names), "500 nodes");
}

}  // namespace
}  // namespace muster
