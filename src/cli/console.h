// Results go to standard output or a named file, and all else to standard error. Any thread may call these.
#pragma once

#include <functional>
#include <string>

namespace tallymd {

// Throws ResourceError if it cannot be written.
void print(const std::string& result);

// For the files that a command's flags name, which may be pipes. Both throw ResourceError. Call requireWritable first,
// because a wrong path should not cost a minute of measuring.
void requireWritable(const std::string& path);
void writeText(const std::string& path, const std::string& text);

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
