#include "report/format.h"

const char *const FORMAT_NAMES[FORMAT_COUNT + 1] = {"text",  "json",       "csv", "markdown",
                                                    "junit", "prometheus", "html"};
