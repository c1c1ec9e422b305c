#include "src/cli/commands.h"

int main(int count, char** words) { return tallymd::commandLine(count, words); }
