#include "coordinator/manual/completion.h"

#include <fmt/core.h>

#include <array>
#include <set>

#include "common/text.h"
#include "coordinator/checks/check.h"

namespace muster {
namespace {

// What may stand for a value, told from the name that help gives it.
struct Offer {
  enum class Kind { kNothing, kFile, kFolder, kOneWord, kWordList };
  Kind kind = Kind::kNothing;
  std::string words;
};

std::string checks_and_families() {
  std::set<std::string_view> words;
  for (const auto& check : all_checks()) words.insert({check.id, check.id.substr(0, check.id.find('.'))});
  return join(words, " ");
}

Offer offer_for(const std::string& value) {
  if (value.find('|') != std::string::npos) return {Offer::Kind::kOneWord, join(split(value, "|"), " ")};
  if (value == "DIR") return {Offer::Kind::kFolder};
  return {value == "FILE" || value == "PATH" ? Offer::Kind::kFile : Offer::Kind::kNothing};
}

Offer offer_for(const Flag& flag) {
  if (flag.name == "only" || flag.name == "skip") return {Offer::Kind::kWordList, checks_and_families()};
  return offer_for(flag.value);
}

Offer offer_for_argument(const std::string& argument) {
  const Offer offer = offer_for(argument);
  return offer.kind == Offer::Kind::kNothing && !argument.empty() ? Offer{Offer::Kind::kFile} : offer;
}

// The tables take the place of the {}. Bash splits `--level=quick` into three words.
constexpr std::string_view kBashScript = R"sh(# bash completion for muster, from `muster completion bash`.
_muster_offer() {{
  local head='' typed=$cur
  case $1 in
    file) compopt -o default 2>/dev/null ;;
    folder) compopt -o dirnames 2>/dev/null ;;
    list) [[ $cur == *,* ]] && head=${{cur%,*}}, typed=${{cur##*,}} ;;
  esac
  mapfile -t COMPREPLY < <(compgen -P "$head" -W "${{2-}}" -- "$typed")
}}

_muster() {{
  local cur=${{COMP_WORDS[COMP_CWORD]}} flag=${{COMP_WORDS[COMP_CWORD - 1]}} command=${{COMP_WORDS[1]}}
  [[ $cur == = ]] && cur=''
  [[ $flag == = ]] && flag=${{COMP_WORDS[COMP_CWORD - 2]}}
  if ((COMP_CWORD == 1)); then _muster_offer word '{} --help --version'; return; fi
  if [[ " ${{COMP_WORDS[*]:2:COMP_CWORD-2}} " == *' -- '* ]]; then _muster_offer file; return; fi
  case "$command $flag" in
{}  esac
}}
complete -F _muster muster
)sh";

std::string bash_offer(const Offer& offer) {
  constexpr std::array kKinds{"word", "file", "folder", "word", "list"};
  return fmt::format("_muster_offer {} '{}'", kKinds.at(static_cast<size_t>(offer.kind)), offer.words);
}

std::string bash_cases(const Command& command) {
  std::string cases;
  std::string flags;
  for (const auto& flag : command.flags) {
    flags += "--" + flag.name + " ";
    if (flag.value.empty()) continue;
    const std::string letter = flag.letter.empty() ? "" : fmt::format(" | '{} -{}'", command.name, flag.letter);
    cases += fmt::format("    '{} --{}'{}) {} ;;\n", command.name, flag.name, letter, bash_offer(offer_for(flag)));
  }
  std::string otherwise = bash_offer({Offer::Kind::kOneWord, flags + "--help"});
  if (!command.argument.empty()) {
    otherwise = fmt::format("if [[ $cur == -* ]]; then {}; else {}; fi", otherwise,
                            bash_offer(offer_for_argument(command.argument)));
  }
  return cases + fmt::format("    '{} '*) {} ;;\n", command.name, otherwise);
}

// It works both as a file on $fpath and when it is sourced.
constexpr std::string_view kZshScript = R"sh(#compdef muster
# zsh completion for muster, from `muster completion zsh`.
_muster() {{
  if ((CURRENT == 2)); then
    local -a known=(
{}    )
    _describe command known
    return
  fi
  local dashes=$words[(i)--]
  if ((dashes < CURRENT)); then
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _muster ]]; then _muster "$@"; else compdef _muster muster; fi
)sh";

// For the inside of single quotes, where _arguments gives brackets and colons a meaning.
std::string zsh_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("[]:\\").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return escaped;
}

std::string zsh_value(const std::string& title, const Offer& offer) {
  const std::array<std::string, 5> actions{" ", "_files", "_files -/", "(" + offer.words + ")",
                                           "_values -s , check " + offer.words};
  return fmt::format(":{}:{}", zsh_text(title), actions.at(static_cast<size_t>(offer.kind)));
}

std::string zsh_case(const Command& command) {
  std::vector<std::string> specs{"--help"};
  for (const auto& flag : command.flags) {
    const bool is_switch = flag.value.empty();
    const std::string rest =
        "[" + zsh_text(flag.help) + "]" + (is_switch ? "" : zsh_value(flag.value, offer_for(flag)));
    specs.push_back("*--" + flag.name + (is_switch ? "" : "=") + rest);
    if (!flag.letter.empty()) specs.push_back("*-" + flag.letter + rest);
  }
  for (const auto& argument : split(command.argument))
    specs.push_back(zsh_value(argument, offer_for_argument(argument)));
  return fmt::format("    {}) _arguments \\\n      '{}' ;;\n", command.name, join(specs, "' \\\n      '"));
}

}  // namespace

std::string bash_completion(const std::vector<Command>& commands) {
  std::vector<std::string> names;
  std::string cases;
  for (const auto& command : commands) {
    names.push_back(command.name);
    cases += bash_cases(command);
  }
  return fmt::format(kBashScript, join(names, " "), cases);
}

std::string zsh_completion(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const auto& command : commands) {
    names += fmt::format("      '{}:{}'\n", command.name, zsh_text(command.purpose));
    cases += zsh_case(command);
  }
  return fmt::format(kZshScript, names, cases);
}

}  // namespace muster
