#include "coordinator/inputs/topology.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "common/errors.h"
#include "common/text.h"

namespace muster {
namespace {

// Each switch as "name: nodes | switches"; or the refusal.
std::string topology_of(const std::string& text) {
  const auto path = std::filesystem::temp_directory_path() / ("topology-" + std::to_string(::getpid()) + ".conf");
  std::ofstream(path) << text;
  v1::Inputs inputs;
  std::string read;
  try {
    read_topology(path, inputs);
  } catch (const InputError& error) {
    read = error.what();
  }
  std::filesystem::remove(path);
  for (const auto& each : inputs.topology()) {
    read += each.name() + ": " + join(each.nodes(), " ") + " | " + join(each.switches(), " ") + "\n";
  }
  return read;
}

TEST(Topology, ReadsATreeAsPeopleWriteIt) {
  const std::string clean = "top:  | s.1 s.2\ns.1: a1 a2 | \ns.2: b09 b10 c | \n";
  for (const char* text : {
           "SwitchName=top Switches=s.[1-2]\nSwitchName=s.1 Nodes=a[1-2]\nSwitchName=s.2 Nodes=b[09-10],c\n",
           "\xEF\xBB\xBF# racks\r\nswitchname=top switches=s.1,s.2 # spine\r\n\r\nSWITCHNAME=s.1\tNODES=a[1-2] "
           "LinkSpeed=400\r\nSwitchName=s.2 Nodes=b[09-10],c",
           "SwitchName = top  Switches = \"s.1, s.2\"\nNodes=a1,a2 SwitchName=s.1\nSwitchName=s.2 \\\n  "
           "Nodes=b[09-10],\\\n c\n",
       }) {
    EXPECT_EQ(topology_of(text), clean) << text;
  }
}

TEST(Topology, ReadsBlocks) {
  EXPECT_EQ(topology_of("BlockName=r1 Nodes=n[1-2]\nBlockName=r2 Nodes=n[3-4]\nBlockSizes=2,4\n"),
            "r1: n1 n2 | \nr2: n3 n4 | \n");
}

TEST(Topology, ReadsWhatScontrolPrints) {
  EXPECT_EQ(topology_of("SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-2] Switches=s1\n"
                        "SwitchName=s1 Level=0 LinkSpeed=1 Nodes=n[1-2]\n"),
            "top:  | s1\ns1: n1 n2 | \n");
  EXPECT_EQ(topology_of("BlockName=r1 BlockIndex=0 Nodes=n1 BlockSize=1\nBlockName=r2 BlockIndex=1 Nodes=n2\n"
                        "AggregatedBlock=r[1-2] BlockIndex=2 Nodes=n[1-2] BlockSize=2\n"),
            "r1: n1 | \nr2: n2 | \n");
}

TEST(Topology, ARingCountsAsALeaf) {
  EXPECT_EQ(topology_of("RingName=r1 Nodes=n[1-2] RingSize=2\n"), "r1: n1 n2 | \n");
}

TEST(Topology, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"# nothing\n", "defines no switch"},
      {"SwitchName=a Nodes=n1\nleaf n2\n", "line 2"},
      {"SwitchName=a Node=n1\n", "did you mean Nodes"},
      {"SwitchName=a Nodes=\n", "line 1"},
      {"---\n- topology: racks\n", "scontrol show topology"},
      {"Nodes=n1\n", "no SwitchName"},
      {"SwitchName=a Nodes=n[3-1]\n", "3-1"},
      {"SwitchName=a Nodes=n[1-99999999]\n", "limit"},
      {"SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2\n", "defined twice"},
      {"SwitchName=a Switches=b\n", "not defined"},
      {"SwitchName=a Switches=b\nSwitchName=b Switches=a\n", "loop"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(topology_of(text), testing::AllOf(testing::HasSubstr(".conf"), testing::HasSubstr(cause))) << text;
  }
}

}  // namespace
}  // namespace muster
