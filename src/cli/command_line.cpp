// The flags and their help. This is the only file that sees CLI11, which is slow to compile.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <csignal>

#include "kernels/reduce/names.h"
#include "src/cli/commands.h"
#include "src/cli/completion.h"
#include "src/cli/console.h"
#include "src/input/input.h"
#include "src/simulation/build_info.h"
#include "src/simulation/error_messages.h"

namespace tallymd {

namespace {

constexpr const char* kExamples = R"(Examples:
  tallymd bench small medium large           how fast this machine is
  tallymd bench topol.tpr                    the same for a GROMACS run input file
  tallymd doctor                             whether its GPU is sound, and what to set
  tallymd compare md.yaml --report c.html    which accumulation strategy to use here
  tallymd run small --steps 10000            simulate lysozyme in water, into out/
  tallymd init topol.top conf.gro > md.yaml  a config for your own system
  tallymd run md.yaml --resume               start a run, or go on with it
  tallymd run md.yaml --set replicas=8       eight independent copies
  tallymd energy md.yaml --forces f.txt      the energy by term, and the forces

`tallymd COMMAND --help` lists a command's flags.
Exit status: 0 success, 2 bad usage or input, 3 the simulation became unstable, 4 a device or file system failed.)";

constexpr const char* kConfigHelp =
    "A YAML config, a GROMACS .tpr, or a config that comes with tallymd: small, medium, large";

std::string versionText() {
    std::string text;
    for (const auto& [key, value] : buildFacts())
        text += key == "version" ? "tallymd " + value : fmt::format("\n{:<17}{}", key + ':', value);
    return text;
}

// CLI11's own conversion would read 010 as octal and let nan through a range.
template <class T, class Target>
CLI::Option* addNumber(CLI::App* command, const char* name, Target& target, T min, T max, const char* help) {
    const auto read = [=, &target](const std::string& text) {
        T value{};
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
        if (error != std::errc() || end != text.data() + text.size() || !(value >= min && value <= max))
            throw CLI::ValidationError(fmt::format("{} needs a {} from {} to {}, not '{}'", name,
                                                   std::is_integral_v<T> ? "whole number" : "number", min, max, text));
        target = value;
    };
    return command->add_option_function<std::string>(name, read, help)->type_name("N");
}

void addName(CLI::App* command, const char* flag, std::string& target, std::vector<std::string> names,
             const char* help) {
    names.insert(names.begin(), "auto");
    command->add_option(flag, target, help)->type_name("NAME")->transform(CLI::IsMember(names, CLI::ignore_case));
}

void addStrict(CLI::App* command, Arguments& arguments) {
    command->add_flag("--strict", arguments.options.strict,
                      "Refuse another program's settings that would be replaced by close ones");
}

std::vector<std::string> backendNames() { return {"gpu", "cpu", "reference", "emulated32", "emulated64"}; }

// The flags of every command that opens a back end.
void addBackendFlags(CLI::App* command, Arguments& arguments) {
    Options& options = arguments.options;
    addName(command, "--backend", options.backend, backendNames(),
            "Where to compute; auto is a GPU if there is one, else cpu");
    addName(command, "--accumulation", options.accumulation, strategyNames(), "How threads add to shared sums");
    addNumber(command, "--threads", options.threads, 0, 4096, "CPU threads (default: all that the process may use)");
    addNumber(command, "--device", options.device, 0, 4096, "Which GPU, counting from 0");
    command->add_option("--set", options.overrides, "Override one config value, in YAML syntax; repeatable")
        ->type_name("KEY.PATH=VALUE")
        ->allow_extra_args(false);
    addStrict(command, arguments);
    command->add_flag("--json", arguments.json, "Print one JSON object");
}

CompletionWords completionWords(const CLI::App& app) {
    CompletionWords words{.values = {{"--backend", backendNames()}, {"--accumulation", strategyNames()}}};
    for (auto& [flag, names] : words.values) names.emplace_back("auto");
    for (const CLI::App* command : app.get_subcommands({}))
        for (const CLI::Option* option : command->get_options())
            for (const std::string& name : option->get_lnames())
                words.flags[command->get_name()].push_back("--" + name);
    return words;
}

using Command = int (*)(const Arguments&);

void declareCommands(CLI::App& app, Arguments& arguments, Command& chosen) {
    constexpr int64_t kMaxSteps = int64_t(1) << 62;
    const auto add = [&](const char* name, Command function, const char* help, const char* example) {
        return app.add_subcommand(name, help)
            ->footer(std::string("Example:\n  tallymd ") + example)
            ->callback([&chosen, function] { chosen = function; });
    };
    const auto addOneConfig = [&](CLI::App* command) {
        const auto keep = [&](const std::string& config) { arguments.configs = {config}; };
        command->add_option_function<std::string>("CONFIG", keep, kConfigHelp)->required();
    };

    CLI::App* run = add("run", runCommand, "Minimise if the config says so, then simulate",
                        "run md.yaml --output production --resume --max-hours 23.5");
    addOneConfig(run);
    addNumber(run, "--steps", arguments.steps, int64_t(0), kMaxSteps, "The step to reach (default: dynamics.steps)");
    run->add_option("--output", arguments.output, "The folder to write in (default: output.directory)")
        ->type_name("DIR");
    run->add_flag("--resume", arguments.resume, "Go on from the folder's checkpoint, or start if it has none");
    run->add_flag("--overwrite", arguments.overwrite, "Replace an earlier run's files");
    addNumber(run, "--max-hours", arguments.maxHours, 0.0, 1e6, "Stop with a checkpoint after this long")
        ->type_name("H");
    run->add_flag("--ignore-launcher", arguments.ignoreLauncher,
                  "Run every replica here, whatever mpirun or srun say; for task farms");
    addBackendFlags(run, arguments);

    CLI::App* energy = add("energy", energyCommand, "The energy by term, at exactly the input coordinates",
                           "energy md.yaml --backend reference --forces forces.txt");
    addOneConfig(energy);
    energy->add_option("--forces", arguments.forces, "Write a line `fx fy fz` for each atom")->type_name("FILE");
    addBackendFlags(energy, arguments);

    CLI::App* bench =
        add("bench", benchCommand, "Measure ns/day; writes no files", "bench small medium large --accumulation fixed");
    bench->add_option("CONFIG", arguments.configs, std::string(kConfigHelp) + " (default: small)");
    addNumber(bench, "--steps", arguments.steps, int64_t(1), kMaxSteps,
              "Steps in each repeat (default: 1 to 2 s of them)");
    addNumber(bench, "--repeats", arguments.repeats, 1, 10000, "Timed repeats (default: 3)");
    addBackendFlags(bench, arguments);

    CLI::App* doctor = add("doctor", doctorCommand, "Probe the GPU, test its results, and say what to set",
                           "doctor --report machine.html");
    doctor->add_option("--report", arguments.report, "Also run the benchmarks, and write one page to publish")
        ->type_name("FILE.html");
    doctor->add_flag_callback(
        "--no-graphs", [&] { arguments.options.overrides = {"gpu.graphs=false"}; }, "Leave graphs out of the tests");
    addBackendFlags(doctor, arguments);
    doctor->remove_option(doctor->get_option("--set"));
    doctor->remove_option(doctor->get_option("--strict"));

    CLI::App* init = add("init", initCommand, "Print a commented config for a system",
                         "init topol.top conf.gro --mdp md.mdp > md.yaml");
    init->add_option("TOPOLOGY", arguments.init.topology,
                     "A GROMACS .top or .tpr, an Amber .prmtop or an OpenMM System as .xml")
        ->required();
    init->add_option("COORDINATES", arguments.init.coordinates,
                     "A .gro, .pdb, Amber restart or OpenMM State; a .tpr has its own");
    init->add_option("--mdp", arguments.init.mdp, "Take the settings from a GROMACS parameter file")->type_name("FILE");
    init->add_option("--index", arguments.init.index, "Groups, as for grompp -n")->type_name("FILE.ndx");
    init->add_option("--reference", arguments.init.reference, "The targets of position restraints, as for grompp -r")
        ->type_name("FILE");
    init->add_option("--box", arguments.init.box, "Edges in nm, for coordinates that have no box")->type_name("X Y Z");
    init->add_option("-o,--output", arguments.output, "Write the config there; its coordinates need not exist yet")
        ->type_name("CONFIG");
    addStrict(init, arguments);

    add("schema", schemaCommand, "Print the JSON Schema of a config, for editors", "schema > tallymd.schema.json");

    CLI::App* compare = add("compare", compareCommand, "Measure the accumulation strategies side by side",
                            "compare small medium large --report compare.html --json > compare.json");
    compare->add_option("CONFIG", arguments.configs, std::string(kConfigHelp) + " (default: small)");
    addNumber(compare, "--seconds", arguments.seconds, 0.0, 1e6, "About how long to take in all (default: 55)");
    addNumber(compare, "--steps", arguments.steps, int64_t(1), kMaxSteps, "Steps in every run, instead of --seconds");
    addNumber(compare, "--repeats", arguments.rounds, 1, 10000, "Timed repeats (default: 5)");
    compare->add_option("--report", arguments.report, "Write one page with charts")->type_name("FILE.html");
    compare->add_option("--chart", arguments.chart, "Write the ns/day chart alone")->type_name("FILE.svg");
    compare
        ->add_option("--from", arguments.saved, "Show a saved result, and measure only if given a CONFIG; repeatable")
        ->type_name("FILE.json")
        ->allow_extra_args(false);
    compare->add_option("--probe", arguments.probes, "A card's `doctor --json`, to estimate its bound; repeatable")
        ->type_name("FILE.json")
        ->allow_extra_args(false);
    addBackendFlags(compare, arguments);
}

// A shell leaves the `~` of `--report=~/c.html` as it is.
void expandHomeInPaths(CLI::App& app) {
    for (CLI::App* command : app.get_subcommands({}))
        for (CLI::Option* option : command->get_options())
            if (const std::string type = option->get_type_name(); type.starts_with("FILE") || type == "CONFIG")
                option->transform([](const std::string& path) { return expandHome(path); });
}

// A closed stream's descriptor would go to the next file opened, and the log would be written into that.
void reopenClosedStreams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);  // it takes the lowest free descriptor
}

}  // namespace

int commandLine(int count, const char* const* words) {
    reopenClosedStreams();
    // A file-size limit then fails a write, which can be reported, instead of killing the process.
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        Arguments arguments;
        arguments.options.log = note;
        Command command = nullptr;
        CLI::App app("tallymd: molecular dynamics on one GPU, or on the CPU", "tallymd");
        app.set_version_flag("--version", versionText, "Print the version, compilers and GPU targets");
        app.require_subcommand(0, 1);
        declareCommands(app, arguments, command);
        expandHomeInPaths(app);
        CLI::App* completion = app.add_subcommand(
            "completion", "Print completion for bash or zsh; use it as: source <(tallymd completion)");
        completion->add_option("SHELL", "One script serves both")->check(CLI::IsMember({"bash", "zsh"}));
        app.footer(kExamples);
        try {
            app.parse(count, words);
        } catch (const CLI::Success& request) {
            return app.exit(request);
        } catch (const CLI::ParseError& error) {
            throw InputError(fmt::format("{}\nSee tallymd --help.", error.what()));
        }
        if (completion->parsed()) {
            print(completionScript(completionWords(app)));
            return 0;
        }
        if (!command) throw InputError("name a command\n\n" + app.help());
        return command(arguments);
    } catch (...) {
        const Error error = currentError();
        note(fmt::format("error: {}", error.what()));
        return int(error.kind());
    }
}

}  // namespace tallymd
