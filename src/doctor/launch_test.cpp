#include "src/doctor/launch_test.h"

#include "kernels/reduce/names.h"
#include "src/input/fingerprint.h"
#include "src/simulation/timing.h"

namespace tallymd {
namespace {

struct Outcome {
    std::string stateHash;
    std::vector<double> conservedEnergies;  // of the records

    bool operator==(const Outcome&) const = default;
};

// The first pass also loads the kernels and captures the graphs, so the second is timed.
void runTwice(Backend& backend, const SelfTestCase& tested, std::optional<Outcome>& expected, LaunchTest& result) {
    bool identical = true;
    double seconds = 0;
    for (int pass = 0; pass < 2; pass++) {
        backend.load(tested.state);
        const double start = now();
        const std::vector<Record> records = backend.advance(tested.state.step + tested.steps);
        seconds = now() - start;
        Outcome outcome{.stateHash = stateHash(backend.save())};
        for (const Record& record : records) outcome.conservedEnergies.push_back(record.conserved);
        if (!expected) expected = outcome;
        identical = identical && outcome == expected;
    }
    result.identical = identical;
    result.microseconds = 1e6 * seconds / tested.steps;
}

}  // namespace

std::string LaunchTest::name() const {
    return std::string(graphs ? "graphs" : "plain launches") + (streams > 1 ? " on two streams" : " on one stream");
}

std::vector<LaunchTest> testLaunches(const SelfTestCase& tested, const Plan& plan, BackendOptions options,
                                     const BackendMaker& make) {
    std::vector<LaunchTest> results{{.streams = 1}, {.streams = 2}};
    if (options.graphs) results.insert(results.end(), {{.streams = 1, .graphs = true}, {.streams = 2, .graphs = true}});
    options.accumulation = Accumulation::all(Fixed::kName);
    std::optional<Outcome> expected;
    for (LaunchTest& result : results) {
        result.steps = tested.steps;
        options.streams = result.streams;
        options.graphs = result.graphs;
        try {
            runTwice(*make(tested.system, plan, options), tested, expected, result);
        } catch (const Instability&) {
            result.identical = false;  // the system is sound, so the launches have corrupted it
        } catch (const ResourceError& error) {
            result.error = error.what();
        }
    }
    return results;
}

}  // namespace tallymd
