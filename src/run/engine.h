// One copy of a job on one back end. The commands and the public interface all step through this.
#pragma once

#include "src/prepare/prepare.h"
#include "src/run/job.h"

namespace tallymd {

class Engine {
public:
    // The job must outlive the engine. `prepare` or `load` comes next.
    Engine(const Job& job, const BackendOptions& options, int replica = 0);
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;
    ~Engine();

    // Loads the job's input, made ready for step 0: minimised if the config says so, checked for clashes, constrained
    // and given velocities. False, with nothing loaded, if `progress` stopped the minimiser.
    bool prepare(const MinimiserProgress& progress = {});
    void load(const State& state);
    // To the given step, not by it.
    std::vector<Record> advance(int64_t step);

    int64_t step() const { return step_; }
    const Job& job() const { return job_; }
    const Plan& plan() const { return plan_; }
    Backend& backend() { return *backend_; }
    // For people, a line for each subject.
    std::vector<std::string> description() const;
    // "backend", "accumulation", "accumulation.KERNEL" and, on a GPU, "device", "gpu.streams" and "gpu.graphs".
    Notes choices() const;
    // What a checkpoint says about the run.
    Notes notes() const;

private:
    bool relax(State& state, const Settings::Minimize& goal, const MinimiserProgress& progress);
    void refuseClashes(const State& state) const;
    void say(const std::string& line) const;

    const Job& job_;
    BackendOptions options_;
    int replica_;
    Plan plan_;
    std::unique_ptr<Backend> backend_;
    int64_t step_ = 0;
};

// The request, with what it leaves to `auto` set as the checkpoint's run had it.
Request keepChoices(Request request, const Checkpoint& checkpoint);

}  // namespace tallymd
