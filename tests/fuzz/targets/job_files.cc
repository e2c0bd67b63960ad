// What an agent reads of a job's environment, which any user of the node may have written.
#include <fmt/core.h>

#include <map>

#include "agent/fingerprint/software/collectors.h"
#include "agent/fingerprint/software/loader/elf_file.h"
#include "agent/fingerprint/software/loader/loader_cache.h"
#include "common/files.h"
#include "common/shared_library.h"
#include "common/text.h"
#include "coordinator/checks/versions/package_version.h"
#include "coordinator/checks/versions/release.h"
#include "coordinator/checks/versions/requirement.h"
#include "tests/fuzz/targets/target.h"
#include "tests/support/file_tree.h"

namespace muster {
namespace {

// Since glibc 2.34 it is little more than its tables.
std::string small_library() {
  const auto library = SharedLibrary::open({"libdl.so.2"});
  return library ? read_system_file(library->path()).value_or("") : "";
}

void fuzz_elf(const std::string& input) {
  const scan::ElfFile file(as_file(input));
  must((file.state() == scan::ElfFile::State::kSound) == file.fault().empty(), "only a damaged file has a fault");
  printable(fmt::format("{}{}{}", file.soname(), file.rpath().value_or(""), file.section(".rodata")));
  for (const auto& symbol : file.imports()) file.binds_at_load(symbol, true);
  for (const char* name : {"dlopen", "__libdl_version_placeholder"}) file.defines(scan::ElfFile::Query({.name = name}));
}

std::string cache_bytes(std::string_view magic, std::initializer_list<uint32_t> words) {
  std::string bytes(magic);
  for (const uint32_t word : words) bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
  return bytes + std::string("libx.so") + '\0' + "/lib/libx.so" + '\0';
}

void fuzz_loader_cache(const std::string& input) {
  const scan::LoaderCache cache(input);
  for (const auto* entry : cache.find("libx.so", EM_X86_64))
    must(!cache.format().empty() && input.find(entry->path) != std::string::npos, "a path is from the file");
}

// A requirement, and on a second line the installed version.
void fuzz_requirement(const std::string& input) {
  const std::string version = input.substr(input.find('\n') + 1);
  const Release release(version);
  must(!release.is_under(release) && Release(release.text()) == release, "a release equals itself");
  const auto need = parse_requirement(input.substr(0, input.find('\n')));
  if (!need) return;
  must(canonical_package_name(need->name) == need->name, "a name is canonical");
  satisfies(version, need->specifiers);
  marker_holds(need->marker, {{"python_version", version}, {"sys_platform", "linux"}, {"extra", ""}});
}

const std::map<std::string, std::string>& job_tree_files() {
  static const std::map<std::string, std::string> kFiles{
      {"env/pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = true\nversion = 3.8.10\n"},
      {"env/lib/python3.8/site-packages/a.pth", "# x\nimport a\n../more\n/opt\n"},
      {"env/lib/python3.8/site-packages/paddlepaddle_gpu-2.6.2.dist-info/METADATA",
       "Name: paddlepaddle-gpu\nVersion: 2.6.2\nRequires-Python: >=3.8\nRequires-Dist: numpy (>=1.13)\n\nText"},
      {"env/lib/python3.8/site-packages/paddle/version/__init__.py",
       "full_version = '2.6.2'\ncuda_version = \"11.8\"\ncudnn_version = '8.6.0'\ncuda_archs = [70, 80]\n"},
      {"usr/local/cuda/version.json", R"({"cuda": {"name": "CUDA SDK", "version": "11.8.0"}})"},
      {"usr/include/cudnn_version.h", "#define CUDNN_MAJOR 8\n#define CUDNN_MINOR 6\n#define CUDNN_PATCHLEVEL 0\n"},
      {"var/lib/dpkg/status", "Package: libcudnn8\nStatus: install ok installed\nVersion: 1:8.6.0-1\n\nPackage: gcc\n"},
      {"etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf\n/usr/local/cuda/lib64 # x\n"},
      {"etc/ld.so.preload", "libx.so $ORIGIN/y.so\n"},
      {"etc/os-release", "PRETTY_NAME=\"Debian 12\"\nID=debian\n"},
      {"etc/modprobe.d/a.conf", "blacklist nouveau\noptions nouveau modeset=0\n"},
      {"lib/modules/6.1.0/modules.dep", "kernel/nvidia.ko.xz: kernel/drm.ko\n"},
      {"proc/driver/nvidia/version",
       "NVRM version: NVIDIA UNIX x86_64 Kernel Module  525.105.17  Tue\nGCC version: 9.4\n"},
      {"proc/mounts", "shm /dev/shm tmpfs rw,size=65536k 0 0\n"},
      {"proc/meminfo", "MemTotal: 1024 kB\nSwapTotal: 0 kB\n"},
      {"proc/cpuinfo", "processor : 0\nmodel name : X\nphysical id : 0\nflags : avx avx2\n"},
      {"proc/self/limits", "Max open files            1024      4096      files\n"},
      {"job/CMakeCache.txt", "WITH_GPU:BOOL=ON\nCUDA_ARCH_NAME:STRING=Auto\n"}};
  return kFiles;
}

std::vector<std::string> job_tree_seeds() {
  std::vector<std::string> seeds;
  for (const auto& [name, content] : job_tree_files()) seeds.push_back(static_cast<char>(seeds.size()) + content);
  return seeds;
}

// The first byte chooses the file, and the rest is its content.
void fuzz_job_tree(const std::string& input) {
  static const FileTree kTree{{"env/bin/python3.8", small_library()},
                              {"env/lib/python3.8/os.py", ""},
                              {"env/lib/python3.8/site-packages/paddle/__init__.py", ""},
                              {"env/lib/python3.8/site-packages/paddle/base/libpaddle.so", small_library()},
                              {"usr/local/cuda/bin/nvcc", ""},
                              {"proc/sys/kernel/osrelease", "6.1.0\n"}};
  if (input.empty()) return;
  const auto& files = job_tree_files();
  const auto chosen = std::next(files.begin(), static_cast<uint8_t>(input[0]) % static_cast<int>(files.size()));
  for (const auto& [name, content] : files) {
    if (name != chosen->first && read_system_file(kTree.root() / name) == content) continue;
    std::filesystem::remove(kTree.root() / name);
    kTree.write(name, name == chosen->first ? input.substr(1) : content);
  }
  v1::ReadSoftwareTask task;
  task.set_root(kTree.root());
  task.set_python("/env/bin/python3.8");
  task.set_workdir("/job");
  must(v1::SoftwareScan().ParseFromString(scan::scan_software(task).SerializeAsString()), "a scan can be read back");
}

const FuzzRegistration kElf({"elf", {small_library()}, fuzz_elf});

const FuzzRegistration kLoaderCache({"loader_cache",
                                     {cache_bytes("glibc-ld.so.cache1.1",
                                                  {1, 21, 0, 0, 0, 0, 0, 0x303, 72, 80, 0, 0, 0}),
                                      cache_bytes({"ld.so-1.7.0\0", 12}, {1, 0x303, 0, 8})},
                                     fuzz_loader_cache});

const FuzzRegistration kRequirement(
    {"requirement",
     {"Num_Py[a,b] (>=1.13,!=1.2.*,~=1.4.post2) ; python_version < \"3.12\" and (extra == '' or 'x' not in "
      "sys_platform)\n1!1.24.0rc1.post2.dev3+cu118",
      "protobuf===3.20,<=4.0a1\n3.20.2"},
     fuzz_requirement});

const FuzzRegistration kJobTree({"job_tree", job_tree_seeds(), fuzz_job_tree});

}  // namespace
}  // namespace muster
