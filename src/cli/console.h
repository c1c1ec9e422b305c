// Results go to standard output, and all else to standard error. Any thread may call these.
#pragma once

#include <functional>
#include <string>

namespace tallymd {

// Throws ResourceError if it cannot be written.
void print(const std::string& result);

// A line of progress, a warning or an error.
void note(const std::string& line);

// A terminal gets one line that is redrawn, with a bar for `fraction`. A log gets a plain line now and then.
// `text` is called only when it will be shown.
void showProgress(double fraction, const std::function<std::string()>& text);

// To about three figures, and never with an exponent.
std::string rateText(double nsPerDay);
// "42 s", "17 min", "5 h 03 min"
std::string durationText(double seconds);

}  // namespace tallymd
