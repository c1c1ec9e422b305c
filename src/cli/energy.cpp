// `tallymd energy`: the energy terms and the forces at exactly the input's coordinates.
#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "src/backend/tuner.h"
#include "src/cli/commands.h"
#include "src/cli/console.h"
#include "src/ensemble/columns.h"
#include "src/ensemble/report.h"
#include "src/simulation/error_messages.h"

namespace tallymd {

namespace {

// A plain stream, because the file may be a pipe.
void writeForces(const std::string& path, const std::vector<Vec3>& forces) {
    std::ofstream file(path);
    for (const auto& [x, y, z] : forces)
        if (file) file << fmt::format("{} {} {}\n", x, y, z);
    if (!file.flush())
        throw ResourceError(fmt::format("cannot write {}: {}", path, std::generic_category().message(errno)));
}

void evaluate(const Job& job, const Arguments& arguments) {
    Engine engine(job, forEvaluation(job.choose(job.request)));
    job.say(engine.description());
    engine.load(job.input.state);
    const Evaluation evaluation = engine.backend().evaluate();
    if (!arguments.forces.empty()) writeForces(arguments.forces, evaluation.forces);

    Json json = choicesJson(job.system().size(), engine.choices());
    std::string table = fmt::format("{:<22}{:>18}\n", "term", "kJ/mol");
    const auto add = [&](const std::string& term, double energy) {
        json["energy"][term] = energy;
        table += fmt::format("{:<22}{:>18.4f}\n", term, energy);
    };
    for (const auto& [name, value] : namedTerms(job.system(), evaluation.energy)) add(name, value);
    add("potential", evaluation.energy.potential());
    print(arguments.json ? jsonText(json) : table);
}

}  // namespace

int energyCommand(const Arguments& arguments) {
    const Job job(findConfig(arguments.configs[0]), arguments.options);
    refuseToReplace(arguments.forces, job.inputFiles(), "--forces");
    try {
        evaluate(job, arguments);
    } catch (...) {
        throw currentError(&job, Activity::kEvaluating);
    }
    return 0;
}

}  // namespace tallymd
