/* The formats that data is printed in. */
#pragma once

#include <jansson.h>

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_MARKDOWN,
    FORMAT_JUNIT,
    FORMAT_PROMETHEUS,
    FORMAT_HTML,
};

enum {
    FORMAT_COUNT = FORMAT_HTML + 1
};

/* As --format spells them; NULL-terminated. */
extern const char *const FORMAT_NAMES[FORMAT_COUNT + 1];

/* For sets of formats. */
#define FORMAT_BIT(format) (1U << (format))

/* For json_dumpf. ASCII keeps control characters above U+007F from a terminal, and seven digits
 * are what a figure holds. */
#define FORMAT_JSON_FLAGS (JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(7))
