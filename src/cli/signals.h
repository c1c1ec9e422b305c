// How a run is asked to stop.
#pragma once

namespace tallymd {

// From now on, the signals that terminals and batch queues send only make stopRequested() true.
void catchStopSignals();
bool stopRequested();

}  // namespace tallymd
