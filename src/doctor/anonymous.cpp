#include <fmt/format.h>
#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <regex>

#include "src/doctor/doctor.h"

namespace tallymd {

std::vector<std::string> privateNames() {
    std::vector<std::string> names;
    if (utsname system{}; uname(&system) == 0) {
        const std::string host = static_cast<const char*>(system.nodename);
        names = {host, host.substr(0, host.find('.'))};
    }
    if (const passwd* user = getpwuid(getuid())) names.emplace_back(user->pw_name);
    return names;
}

// A word that holds a path loses all from there on. A slash inside a word, as in ns/day, starts a path only in a flag.
std::string anonymous(std::string text, const std::vector<std::string>& names) {
    text = std::regex_replace(text, std::regex(R"(\S*@\S*)"), "[name]");
    text = std::regex_replace(text, std::regex(R"(((?:^|\s)-[^\s/]*|^|[^[:alnum:]])/\S+)"), "$1[path]");
    for (const std::string& name : names) {
        if (name.empty()) continue;
        const std::string literal = std::regex_replace(name, std::regex(R"([\\^$.|?*+()[\]{}])"), R"(\$&)");
        text =
            std::regex_replace(text, std::regex(fmt::format("(^|[^[:alnum:]]){}(?![[:alnum:]])", literal)), "$1[name]");
    }
    return text;
}

}  // namespace tallymd
