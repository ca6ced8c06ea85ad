#include "cli/selection.h"

const char *const SUITE_NAMES[] = {"quick", "standard", "full", "soak", "multinode", NULL};

bool selection_is_empty(const struct selection *selection)
{
    return !selection->suite && !selection->names && !selection->prefixes;
}

static bool mark_prefix(const char *prefix, const char *const *names, bool *chosen,
                        struct error *error)
{
    bool found = false;
    for (size_t i = 0; names[i]; i++)
        if (g_str_has_prefix(names[i], prefix))
            found = chosen[i] = true;
    return found ||
           error_set(error, STATUS_INVALID,
                     "no test's name starts with '%s'; 'fleetbw tests' lists them", prefix);
}

static bool mark_names(const char *list, const char *const *names, bool *chosen,
                       struct error *error)
{
    g_auto(GStrv) parts = g_strsplit(list, ",", -1);
    if (!parts[0])
        return error_set(error, STATUS_INVALID, "--test needs the name of a test");
    for (char **part = parts; *part; part++) {
        size_t index = 0;
        if (!options_choose("test", g_strstrip(*part), names, &index, error))
            return error_set(error, STATUS_INVALID, "%s ('fleetbw tests' lists them)",
                             error->message);
        chosen[index] = true;
    }
    return true;
}

char **selection_resolve(struct arena *arena, const struct selection *selection,
                         struct error *error)
{
    size_t count = catalogue_count();
    const char **names = arena_alloc(arena, (count + 1) * sizeof *names);
    bool *chosen = arena_alloc(arena, count * sizeof *chosen);
    size_t suite = 0;
    if (selection->suite && !options_choose("suite", selection->suite, SUITE_NAMES, &suite, error))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        names[i] = catalogue_at(i)->name;
        chosen[i] = selection->suite && catalogue_at(i)->suites & (1U << suite);
    }
    for (char **list = selection->names; list && *list; list++)
        if (!mark_names(*list, names, chosen, error))
            return NULL;
    for (char **prefix = selection->prefixes; prefix && *prefix; prefix++)
        if (!mark_prefix(*prefix, names, chosen, error))
            return NULL;

    char **result = arena_alloc(arena, (count + 1) * sizeof *result);
    for (size_t i = 0, taken = 0; i < count; i++)
        if (chosen[i])
            result[taken++] = arena_strdup(arena, names[i]);
    return result;
}
