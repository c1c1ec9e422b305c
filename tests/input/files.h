// A fixture with a scratch folder that starts with the samples of data/, for tests to edit and read.
#pragma once

#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "src/input/input.h"

namespace tallymd {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;

class Files : public testing::Test {
protected:
    void SetUp() override {
        std::string name = (fs::temp_directory_path() / "tallymd données XXXXXX").string();
        ASSERT_NE(mkdtemp(name.data()), nullptr);
        folder = name;
        restore();
    }
    void TearDown() override {
        fs::current_path(folder.parent_path());
        fs::remove_all(folder);
    }

    void restore() {
        for (const auto& entry : fs::recursive_directory_iterator(TALLYMD_SOURCE_DIR "/tests/input/data"))
            if (entry.is_regular_file()) write(entry.path().filename(), text(entry.path()));
        write("md.yaml", "system:\n  topology: mixture.top\n  coordinates: mixture.gro\nconstraints: {bonds: none}\n");
        fs::current_path(folder);  // the paths of overrides start from there
    }

    std::string text(const fs::path& name) const {
        std::ostringstream stream;
        stream << std::ifstream(folder / name).rdbuf();
        return stream.str();
    }
    void write(const fs::path& name, const std::string& contents) const {
        fs::create_directories((folder / name).parent_path());
        std::ofstream(folder / name) << contents;
    }
    // Replaces every occurrence, of which there must be one.
    void edit(const fs::path& name, const std::string& from, const std::string& to) const {
        std::string contents = text(name);
        ASSERT_NE(contents.find(from), contents.npos) << from;
        for (size_t at = 0; (at = contents.find(from, at)) != contents.npos; at += to.size())
            contents.replace(at, from.size(), to);
        write(name, contents);
    }

    Settings settings(const Strings& overrides = {}) const { return readSettings(folder / "md.yaml", overrides); }
    Input read(const Strings& overrides = {}) const { return readInput(settings(overrides)); }

    template <class Action>
    static testing::AssertionResult throwsWith(Action action, const Strings& parts) {
        try {
            action();
        } catch (const InputError& error) {
            return mentions(error.what(), parts);
        }
        return testing::AssertionFailure() << "it was accepted";
    }
    static testing::AssertionResult mentions(const std::string& message, const Strings& parts) {
        for (const std::string& part : parts)
            if (message.find(part) == message.npos)
                return testing::AssertionFailure() << "no '" << part << "' in: " << message;
        return testing::AssertionSuccess();
    }
    testing::AssertionResult refused(const Strings& parts, const Strings& overrides = {}) const {
        return throwsWith([&] { read(overrides); }, parts);
    }

    struct Fault {
        const char *from, *to, *message;
    };
    // Makes each edit by itself.
    void expectRefusals(const fs::path& name, std::initializer_list<Fault> faults,
                        const Strings& overrides = {}) const {
        const std::string sound = text(name);
        for (const Fault& fault : faults) {
            edit(name, fault.from, fault.to);
            EXPECT_TRUE(refused({fault.message}, overrides)) << fault.to;
            write(name, sound);
        }
    }

    fs::path folder;
};

}  // namespace tallymd
