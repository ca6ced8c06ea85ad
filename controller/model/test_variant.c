#include "model/test_variant.h"

#include "model/host_result.h"
#include "net/protocol.h"

static const char *add_words(struct arena *arena, const char *list, const char *words)
{
    return arena_printf(arena, "%s%s%s", list, *list ? ", " : "", words);
}

/* The current method is named too, so that a stored variant stays true when the next one comes. */
static bool has_several_methods(const Fb__TestResult *result)
{
    const struct test *test = catalogue_find(result->name);
    return result->method_version > 1 ||
           (result->method_version && test && test_method_version(test) > 1);
}

const char *test_variant(struct arena *arena, const Fb__TestResult *result)
{
    const char *words =
        has_several_methods(result) ? arena_printf(arena, "method %u", result->method_version) : "";
    const Fb__Settings *settings = result->settings;
    if (!settings)
        return words;
    if (settings->buffer_mib && settings->buffer_mib != REQUEST_BUFFER_DEFAULT_MIB)
        words =
            add_words(arena, words, arena_printf(arena, "%u MiB buffers", settings->buffer_mib));
    if (settings->no_affinity)
        words = add_words(arena, words, "no affinity");
    if (settings->ranks)
        words = add_words(arena, words, arena_printf(arena, "among %u GPUs", settings->ranks));
    return *settings->workload ? add_words(arena, words, settings->workload) : words;
}

const char *test_variant_title(struct arena *arena, const char *name, const char *variant)
{
    return *variant ? arena_printf(arena, "%s (%s)", name, variant) : name;
}
